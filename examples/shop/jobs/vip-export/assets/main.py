import os

from headrace import task

users = task.read("users-ltv")
chosen = users[(users.segment == os.environ["SEGMENT"]) & users.email.notna()]
chosen = chosen.sort_values(["ltv", "user_id"], ascending=[False, True])[["user_id", "email", "ltv"]]

task.write(chosen, "audience.csv")
task.result(top=chosen.head(3)[["user_id", "ltv"]].to_dict("records"))
