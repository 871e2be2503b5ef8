"""Options that the commands about models share."""

import math
from typing import Any

import click


class Scale(click.FloatRange):
    name = "metres"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(str(value).replace(",", "."), param, ctx)
        if math.isnan(number):
            self.fail("it is not a number.", param, ctx)
        return number


SCALE = Scale(0, 1000, min_open=True)
