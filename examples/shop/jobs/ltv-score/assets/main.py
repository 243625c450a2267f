"""Expected spending: a user's own rate of orders and basket, each pulled toward the shop's average."""

import os

import pandas as pd

from headrace import task

PRIOR_DAYS = 7  # The average counts as much as a week of the user's own history,
PRIOR_ORDERS = 2  # and as two of their baskets.

users = task.read("ltv-features")

usual_rate = users.orders.mean() / users.days_observed.clip(lower=1)
usual_basket = users.spent.sum() / max(users.orders.sum(), 1)
rate = (users.orders + PRIOR_DAYS * usual_rate) / (users.days_observed + PRIOR_DAYS)
basket = (users.spent + PRIOR_ORDERS * usual_basket) / (users.orders + PRIOR_ORDERS)

scores = users[["user_id", "email"]].assign(ltv=(rate * basket * int(os.environ["HORIZON_DAYS"])).round(2))
segments = pd.cut(scores.ltv, [0, 1000, 2500, float("inf")], right=False, labels=["occasional", "regular", "vip"])
scores["segment"] = segments.astype(str)

task.publish(scores)  # the table ltv.users, for SQL
task.write(scores)  # this refresh's partition, for scripts
task.result(users=len(scores), meanLtv=round(scores.ltv.mean(), 2))
