bergy_python_tests(limits)
