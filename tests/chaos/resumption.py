"""How long the turns and jobs of a killed process waited for another to take them up."""

from dataclasses import dataclass, field

from .evidence import Evidence

LIMITS = {"turn": 10, "job": 15}


@dataclass
class Resumptions:
    seconds: list[float] = field(default_factory=list)
    # Those left out, because another fault struck before they were taken up.
    overlapped: int = 0


def resumptions(evidence: Evidence, kind: str) -> Resumptions:
    """From the SIGKILL to the next taking of the lease. What is never taken again is reported as stuck instead."""
    kills = {strike.victim: strike for strike in evidence.strikes if strike.name.startswith("kill-")}
    found = Resumptions()
    for rows in evidence.trail[kind].values():
        holder = None
        for row in rows:
            if row["what"] == "release" and row["process"] == holder:
                holder = None
            elif row["what"] == "take":
                if holder and (kill := kills.get(holder)) and kill.began and row["at"] > kill.began:
                    others = (other for other in evidence.strikes if other is not kill)
                    if any(other.began and other.began < row["at"] and other.ended > kill.began for other in others):
                        found.overlapped += 1
                    else:
                        found.seconds.append(row["at"] - kill.began)
                holder = row["process"]
    return found
