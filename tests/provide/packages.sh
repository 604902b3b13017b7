# Part of tests/run: the package managers.
