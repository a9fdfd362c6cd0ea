"""Slack, Teams, e-mail and the other services that Apprise knows."""

import re

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.conversion import convert_between

from deltasync.alerts.alert import Alert
from deltasync.alerts.trouble import TroubleReport
from deltasync.errors import DeliveryFailed, InvalidRequest

MAX_BODY_CHARS = 8000
_TITLE_MARKUP_CHARS = 16  # around a title that a service puts in the body

# Apprise's plugins for e-mail, where no text mentions anyone, and Apprise escapes what goes into HTML.
_MAIL_PLUGINS = frozenset(
    f"Notify{name}"
    for name in (
        "Brevo",
        "Email",
        "Mailgun",
        "Office365",
        "Postmark",
        "Resend",
        "SES",
        "SMTP2Go",
        "SendGrid",
        "SparkPost",
    )
)


class AppriseTarget:
    def __init__(self, url: str) -> None:
        asset = AppriseAsset(
            async_mode=False,
            interpret_emojis=False,
            image_url_mask="",  # or each message would load an icon from a third party
            image_url_logo="",
        )
        asset.app_id = "deltasync"
        service = Apprise.instantiate(url, asset=asset)
        if service is None:
            raise InvalidRequest(
                "Apprise cannot use this URL: `apprise --details` lists the services and their forms"
            )
        self._service = service
        self._apprise = Apprise(service, asset=asset)

    @property
    def kind(self) -> str:
        return str(self._service.service_name)

    def send(self, alert: Alert, message_id: str) -> None:
        is_trouble = isinstance(alert, TroubleReport) and alert.items[0].state != "recovered"
        is_mail = type(self._service).__name__ in _MAIL_PLUGINS
        result = self._apprise.notify(
            alert.body(lambda body: self._fits(alert.title, body), for_chat=not is_mail),
            title=alert.title,
            notify_type=NotifyType.WARNING if is_trouble else NotifyType.INFO,
            body_format=NotifyFormat.TEXT,
        )
        if not result:
            # Apprise's own messages may quote the URL, so only a status is taken from them.
            status = re.search(r"error=(\d{3})\b", " ".join(log.message for log in result.logs()))
            reason = f"answered {status[1]}" if status else "could not be reached, or refused it"
            raise DeliveryFailed(f"the service {reason}")

    def _fits(self, title: str, body: str) -> bool:
        """Measures a message as the service gets it, which is with the escapes of its format."""
        service = self._service
        form = service.resolve_format(NotifyFormat.TEXT)
        converted = convert_between(NotifyFormat.TEXT, form, f"{title}\n{body}")  # type: ignore[no-untyped-call]
        sent = service.dialect_convert(converted, form)
        max_lines = service.body_max_line_count
        if max_lines and len(body.splitlines()) > max_lines:
            return False
        return len(sent) + _TITLE_MARKUP_CHARS <= min(int(service.body_maxlen), MAX_BODY_CHARS)
