# Part of tests/run: the web frameworks.
