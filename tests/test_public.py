import doctest

import pytest

import bnnexp


@pytest.mark.parametrize("name", bnnexp.__all__)
def test_each_public_docstring_has_its_arguments_and_an_example_that_holds(name):
    function = getattr(bnnexp, name)
    [found] = doctest.DocTestFinder(recurse=False).find(function, name, globs={name: function})
    assert found.examples and ("Args:" in function.__doc__ or "Attributes:" in function.__doc__)
    assert doctest.DocTestRunner().run(found).failed == 0
