import unittest

from cpp_surface import declarations
from python_surface import definitions
from surface import KINDS, listed, present


class PublicNames(unittest.TestCase):
    def test_none_has_disappeared(self) -> None:
        for kind in KINDS:
            with self.subTest(kind.__name__):
                promised = listed(kind.__name__)
                assert promised
                gone = sorted(promised - present(kind))
                assert not gone, "users depend on these:\n" + "\n".join(gone)

    def test_a_cpp_change_loses_an_entry_only_if_it_breaks_callers(self) -> None:
        def entries(members: str) -> set[str]:
            return set(declarations(f"namespace n {{ class C {{ public: {members} }}; }}"))

        before = entries("int f(std::string a, Options b = {}) const { return 1; } int size = 0;")
        assert before < entries("int size; int f(const std::string& c, Options b = {}, int d = 1) const;")
        for broken in (
            "int size; int f(std::string a, Options b) const;",
            "int size; int f(int a, Options b = {}) const;",
            "int size; int f(std::string a, Options b = {});",
            "int f(std::string a, Options b = {}) const; private: int size;",
        ):
            assert before - entries(broken), broken

    def test_a_python_change_loses_an_entry_only_if_it_breaks_callers(self) -> None:
        def entries(signature: str) -> set[str]:
            return set(definitions(f"class C:\n  def {signature}: ...", "m"))

        before = entries("f(self, a, b=1, *, c=2)")
        assert before < entries("f(self, a, b=1, d=3, *, e=4, c=2)")
        for broken in (
            "f(self, a, b, *, c=2)",
            "f(self, b, a=1, *, c=2)",
            "f(self, a, b=1)",
            "_f(self, a, b=1, *, c=2)",
        ):
            assert before - entries(broken), broken
