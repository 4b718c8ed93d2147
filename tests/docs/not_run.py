"""The examples that the tests only parse. Every other one is run."""

import re

NOT_RUN = {
    r"--card ADDRESS|--board COM": "needs a radar",
    r"--mqtt |^mosquitto_sub |^radarmotion emulate stream/": "needs a broker",
    r"--scheduler|^(\w+=\S+ )*dask ": "needs a cluster",
    r"^torchrun ": "needs a launcher; tests/scale runs one",
    r"--minutes |\bminutes=": "trains for minutes",
    r"^radarmotion (train|evaluate) (?!.*(--steps|nearest_spectrum))": "trains for minutes",
    r"^radarmotion align ": "needs a long training run",
    r"--false-per-hour": "needs half an hour of recording",
    r"^radarmotion simulate (multi-aspect|continuous|daily-life) ": "a whole study is gigabytes",
    r"^(pip|source|cd|python3 -m venv) |--install-completion": "changes the environment",
    r"^python (run\.py test|-m fuzz|\S*(?<!run)\.py)": "the tests, benchmarks and training scripts",
}


def is_run(example):
    return not any(re.search(pattern, example) for pattern in NOT_RUN)
