"""Values that the user prescribes at marked points."""

from dataclasses import dataclass

from kernop.errors import KernopError


@dataclass(frozen=True)
class Condition:
    """The `output` is `value`, a number or the name of a field, wherever `mark` is not zero."""

    output: str
    mark: str
    value: float | str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        output, _, rest = text.partition("@")
        mark, _, value = rest.partition("=")
        if not (output and mark and value):
            raise KernopError(
                f'--dirichlet cannot be "{text}". Write OUTPUT@MARK=VALUE, as in T@inlet=300 or '
                "T@walls=T_wall."
            )
        try:
            return cls(output, mark, float(value))
        except ValueError:
            return cls(output, mark, value)

    def __str__(self) -> str:
        return f"{self.output}@{self.mark}={self.value}"
