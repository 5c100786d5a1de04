"""Names of cases, KIND:SIZE:PLANT, as workloads/kernels.h and workloads/kernels.py read them."""

KINDS = {
    "native": ("compute", "chase", "stream", "branchy", "allocate"),
    "python": ("compute", "lookup", "branchy", "allocate", "numpy_add", "numpy_take"),
}
JOB_SIZE = {"native": 50, "python": 100}
NONE, SPIKE = "0", "spike"
# One call in so many adds a quarter to the total.
RARE, ONE_IN_5 = ("one_in_100", "one_in_1000"), "one_in_5"
PEER_PLANTS = (NONE, "3", "5", "15")


def make(language, count, plants=(NONE,)):
    """Distinct cases. Any stretch of them is balanced in plants, and each plant goes through the kinds."""
    kinds = KINDS[language]
    names = []
    for index in range(count):
        turn, plant = divmod(index, len(plants))
        size, kind = divmod(turn, len(kinds))
        names.append(f"{kinds[(kind + plant) % len(kinds)]}:{size}:{plants[plant]}")
    return names


def in_jobs(language, names):
    size = JOB_SIZE[language]
    return [names[start : start + size] for start in range(0, len(names), size)]


def replant(name, plant):
    return f"{name.rpartition(':')[0]}:{plant}"


def kind_of(name):
    return name.partition(":")[0]


def plant_of(name):
    return name.rpartition(":")[2]


def true_ratio(name):
    plant = plant_of(name)
    if plant in RARE:
        return 1.25
    return 1.2 if plant == SPIKE else 1 + int(plant) / 100
