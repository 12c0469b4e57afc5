"""A fiftieth of each size; `./dev scale` runs the full ones."""

import unittest

from scale import FULL_SIZES, measure


class Scale(unittest.TestCase):
    def test_each_case_gives_the_right_rows(self) -> None:
        for case, size in FULL_SIZES.items():
            with self.subTest(case.__name__):
                assert measure(case, size // 50, 60)
