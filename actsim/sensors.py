"""What lies between a signal and the controller."""

from actsim.modelling.spec import Spec, key, number
from actsim.modelling.symbols import Expr, nearest_whole
from actsim.modelling.tape import decide
from actsim.modelling.timeline import Timeline, delay_steps


class Sensor(Spec):
    """In order: bias and noise, resolution, the sample period, the delay. It starts at its first reading."""

    noise_std: float = number("{value}", "The standard deviation of each sample's seeded white noise.", 0.0, at_least=0)
    bias: float = number("{value}", "Added to every reading.", 0.0)
    resolution: float = number("{value}", "Readings are rounded to a multiple of this.", 0.0, at_least=0)
    period_s: float = number(
        "s", "A reading is held until the first row at or after the next multiple.", 0.0, at_least=0
    )
    delay_s: float = number("s", "How late each reading arrives.", 0.0, at_least=0)
    interpolate_delay: bool = key("Accept a delay between two steps, and interpolate the readings.", False)

    def reading(self, true_value: Expr, timeline: Timeline, name: str) -> Expr:
        value = true_value + self.bias
        if decide(self.noise_std > 0):
            value += self.noise_std * timeline.normal(f"sensors.{name}", timeline.row)
        if decide(self.resolution > 0):
            value = self.resolution * nearest_whole(value / self.resolution)
        if decide(self.period_s > 0):
            value = timeline.latched(value, timeline.ticks(self.period_s))
        if decide(self.delay_s > 0):
            rows, fraction = delay_steps(self.delay_s, timeline.dt_s)
            first = timeline.latched(value, timeline.is_first)
            value, older = timeline.delayed(value, [rows, rows + 1], first, rows + 1)
            if self.interpolate_delay:
                value += fraction * (older - value)
        return value
