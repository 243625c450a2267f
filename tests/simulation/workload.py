"""The definitions of one seed: a small project with a random share of every feature."""

from tests.simulation.process import CHANNEL

PERIODS = (2, 2, 3, 5)


def definitions(random, start, end):
    """By kind and name. Jobs depend only on earlier ones, and the product is built by the first ones."""

    def some(chance, **fields):
        return fields if random.random() < chance else {}

    def one_of(field, *values):
        return {} if (value := random.choice(values)) is None else {field: value}

    def scheduled(chance):
        if random.random() >= chance:
            return {}
        minutes = random.choice(PERIODS)
        schedule = {
            "cron": f"*/{minutes} * * * *",
            "endDate": end,
            **some(0.3, startDate=start, fromStart=True),
            **one_of("overlap", None, "Wait", "Replace", "Skip", "Allow"),
            **one_of("catchUp", None, None, "All", "Latest"),
        }
        return {"schedule": schedule, **some(0.5, window={"size": f"{minutes}m"}), **some(0.2, sla="90s")}

    def job(name, earlier):
        needs = [
            {"job": other, **one_of("waitFor", None, None, None, "Latest", "None")}
            for other in earlier
            if random.random() < 0.4
        ]
        needs += [{"product": "shared"}] if has_product and name not in behind and random.random() < 0.6 else []
        hooks = [
            {"name": f"hook-{index}", "when": when, "image": "busybox"}
            for index, when in enumerate(("Pre", "Post", "Post", "Fail"))
            if random.random() < 0.15
        ]
        return {
            "task": {"image": "busybox", **some(0.15, config={"DAY": "{{ .DSTART }}"})},
            "destination": f"shop.{name}",
            "dependsOn": needs,
            "hooks": hooks,
            "params": [{"name": "COUNTRY", "default": "DE"}],
            **scheduled(0.5),
            **(some(0.1, assets={"files": {"query.sql": f"select * from shop.{earlier[-1]}"}}) if earlier else {}),
            **some(0.5, pool="warehouse"),
            **some(0.4, retry={"limit": random.randint(1, 2), "delay": random.choice(("0s", "20s"))}),
            **some(0.15, dependsOnPast=True),
            **some(0.1, mode="Full"),
            **some(0.1, timeout="1m"),
            **some(0.1, waitTimeout="3m"),
        }

    def dag(members, chance, products=()):
        if random.random() < 0.5:
            graph = {"select": members}
        else:
            order = [*products, *members]
            random.shuffle(order)
            graph = {
                "nodes": [
                    {
                        "product" if name in products else "job": name,
                        "after": [other for other in order[:index] if random.random() < 0.5],
                        **some(0.2, onFailure="Continue"),
                    }
                    for index, name in enumerate(order)
                ]
            }
        return {
            **graph,
            **scheduled(chance),
            **one_of("onFailure", None, "SkipDownstream", "Continue"),
            **one_of("parallelism", None, 1, 2),
            **some(0.2, ifBuilt="Skip"),
            **some(0.2, retry={"limit": 1, "delay": "5s"}),
            **some(0.15, timeout="2m"),
        }

    names = list("abcd"[: random.randint(2, 4)])
    has_product, behind = random.random() < 0.5, names[: random.randint(1, len(names) - 1)]
    project = {
        "pools": {"warehouse": random.randint(1, 2)},
        "history": {"runs": random.choice((0, 1, 3)), "podTTL": random.choice(("0s", "5m"))},
        **some(0.3, alerts=[{"events": ["Failure", "SlaMiss", "Recovery"], "channels": [CHANNEL]}]),
    }
    found = {("ProjectConfig", "default"): project}
    found |= {("Job", name): job(name, names[:index]) for index, name in enumerate(names)}
    if random.random() < 0.6:
        members = sorted(random.sample(names, random.randint(2, len(names))))
        found["Dag", "nightly"] = dag(members, 0.5, ["shared"] if has_product else [])
    if has_product:
        if len(behind) > 1:
            found["Dag", "build"] = dag(behind, 0)
        found["GlobalDataProduct", "shared"] = {
            **({"dag": "build"} if len(behind) > 1 else {"job": behind[0]}),
            **some(0.7, outdatedAfter={"seconds": random.choice((1, 60, 200))}),
            **some(0.2, outdatedOnChange=True),
            "keepPartitions": random.randint(1, 2),
        }
    return found
