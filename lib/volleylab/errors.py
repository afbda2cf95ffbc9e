"""The errors that bad input raises."""


class InputError(ValueError):
    """A parameter, file or data set that cannot be used. The message names it and what is allowed.

    >>> try:
    ...     vl.Neuron(threshold=-1)
    ... except vl.InputError as error:
    ...     print(str(error)[:15])
    threshold is -1
    """


class Unsettled(InputError):
    """A file that allows several readings.

    question: what is unclear, in words that suit a page too.
    option: the keyword of ``load`` that settles it.
    choices: the values of that option that are worth offering.
    """

    def __init__(self, question: str, option: str, choices: tuple[str, ...] = ()) -> None:
        super().__init__(question, option, choices)
        self.question, self.option, self.choices = question, option, choices

    def __str__(self) -> str:
        values = self.choices[:6] or ("NAME",)
        plain = [
            value if value.replace(",", "").isidentifier() or value.isalnum() else f'"{value}"'
            for value in values
        ]
        ways = " or ".join(f"--{self.option} {value}" for value in plain)
        return f'{self.question} Give {ways} (in Python, {self.option}="{values[0]}").'
