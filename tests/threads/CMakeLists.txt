bergy_python_tests(threads)
