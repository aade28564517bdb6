"""Shows mkdocstrings the arguments that `@job` gives a function, which its source does not list."""

import inspect

import griffe


class Jobs(griffe.Extension):
    """Takes each job's signature and docstring from the function as it is at run time."""

    def on_function(self, *, func: griffe.Function, **_: object) -> None:
        """Replaces the parameters and the docstring of a function that is decorated as a job."""
        if not any(each.callable_path == "epilf.options.job" for each in func.decorators):
            return
        job = griffe.dynamic_import(func.path)
        parameters = [
            griffe.Parameter(
                each.name,
                kind=griffe.ParameterKind[each.kind.name.lower()],
                default=None if each.default is each.empty else repr(each.default),
            )
            for each in inspect.signature(job).parameters.values()
        ]
        func.parameters = griffe.Parameters(*parameters)
        func.docstring.value = job.__doc__
