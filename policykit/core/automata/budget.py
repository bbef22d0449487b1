"""A limit on the work of a search."""


class BudgetSpentError(Exception):
    """The search was given up. It says nothing about the answer."""


class Budget:
    """Counts steps, not seconds, so that the same question always gets the same answer."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise BudgetSpentError
