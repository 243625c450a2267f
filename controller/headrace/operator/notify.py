"""Sends one alert to one Apprise URL. It blocks, so it is for a thread.

A URL is a secret, and so may be any text that a library or a server makes from it. None of that is passed on.
"""

import logging
import re
from urllib.parse import quote, urlencode

from headrace.core import names
from headrace.operator import message
from headrace.reconcile.questions import Deliver

_TYPES = {"Failure": "failure", "SlaMiss": "warning", "Success": "success", "Recovery": "success"}


def notify(url: str, delivery: Deliver) -> str | None:
    """Returns what went wrong, as a predicate of the URL."""
    import apprise  # with its services, a second of CPU that an operator without alerts is spared

    for library in ("apprise", "urllib3"):
        logger = logging.getLogger(library)
        logger.propagate, logger.handlers = False, logger.handlers or [logging.NullHandler()]
    # With a timeout of its own, Apprise would use threads that keep the process from exiting.
    asset = apprise.AppriseAsset(service_timeout=0, app_id="Headrace", app_desc="Headrace", image_url_mask="")
    service = apprise.Apprise.instantiate(_with_defaults(url, delivery), asset)
    if service is None:
        hint = " For a webhook, write jsons:// in place of https://." if url.startswith("http") else ""
        return f"is not one that Apprise understands.{hint}"
    alert, title = delivery.alert, message.title(delivery.alert)
    body = message.body(alert, service.body_maxlen - len(title) - 2)
    with apprise.Apprise(service, asset).notify(body, title, _TYPES[alert.event], apprise.NotifyFormat.TEXT) as result:
        return None if result else _cause(" ".join(entry.message for entry in result.logs()))


def _with_defaults(url: str, delivery: Deliver) -> str:
    alert = delivery.alert
    match url.partition("://")[0].lower():
        case "pagerduty":  # one incident for each Job or Dag, which a success resolves
            defaults = {"action": "map", "dedup": f"headrace/{alert.namespace}/{alert.subject.replace(' ', '/')}"}
        case "json" | "jsons":
            defaults = {
                ":id": names.hashed("alert", delivery.id),
                ":event": alert.event,
                ":namespace": alert.namespace,
                ":subject": alert.subject,
                ":run": alert.run or "",
            }
        case _:
            return url
    start, _, own = url.partition("?")
    return f"{start}?{urlencode(defaults, safe=':', quote_via=quote)}&{own}".removesuffix("&")


def _cause(log: str) -> str:
    if status := re.search(r"\berror=([1-5]\d\d)\b", log):
        return f"answered with HTTP {status[1]}."
    if "connection error" in log.lower():
        return "could not be reached, did not answer in time, or refused the login."
    return "did not accept the alert."
