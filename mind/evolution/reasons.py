"""Why a weight stands where it does, and why it moved. A reason always points the same way as the weight."""

from dataclasses import dataclass

from storage.tables.adaptations import Learned

# A smaller difference in a rate of success is no reason.
WORTH_MENTIONING = 0.02


@dataclass(frozen=True)
class Estimate:
    weight: float
    # What its own sessions came to, in words.
    facts: str
    # What it competes with.
    rivals: str = "thoughts"
    # For a thought: its kind, and how far its own record and its kind's are above neutral.
    kind: str = ""
    own: float = 0
    kin: float = 0

    def learned(self) -> Learned:
        entry = Learned(weight=self.weight, evidence=self.why_it_is(self.weight))
        if self.kind:
            entry["own"], entry["kin"] = round(self.own, 3), round(self.kin, 3)
        return entry

    def why_it_is(self, weight: float) -> str:
        is_high, sign = weight > 1, (weight > 1) - (weight < 1)
        words = [self.facts]
        if sign * self.kin >= WORTH_MENTIONING:
            words.append(f"other {self.kind} thoughts did {'well' if is_high else 'badly'}")
        elif sign * self.own < 0:
            words.append(f"its rivals did {'worse' if is_high else 'better'}")
        return "; ".join(words)

    def why_it_moved(self, since: Learned) -> str:
        """Weights are shares, so one can also move because its rivals did."""
        has_risen = self.weight > since["weight"]
        sign, better = (1, "better") if has_risen else (-1, "worse")
        causes = []
        if sign * (self.own - since.get("own", 0)) >= WORTH_MENTIONING:
            causes.append(f"its own record got {better}")
        if sign * (self.kin - since.get("kin", 0)) >= WORTH_MENTIONING:
            causes.append(f"the record of other {self.kind} thoughts got {better}")
        among_rivals = f"it {'gained on' if has_risen else 'lost ground to'} other {self.rivals}"
        return f"{', and '.join(causes) or among_rivals} ({self.facts})"
