"""The flags that choose which changes an alert is about."""

from argparse import ArgumentParser, Namespace


def add_alert_filters(parser: ArgumentParser, prefix: str = "") -> None:
    """Add the filters. `sync` gives them a prefix, since its own flags are about what it fetches."""
    group = parser.add_argument_group("which alerts; repeat a flag for more")
    for name, metavar, meaning in (
        ("event", "E", "only NEW, UPDATED, STATUS_CHANGE, MOVED or REMOVED"),
        ("source", "NAME", "only this source"),
        ("field", "F", "only records in which this field changed"),
        ("threshold", "'F<N'", "only records whose field comes to be <, <=, > or >= a number"),
    ):
        group.add_argument(
            f"--{prefix}{name}",
            dest=f"alert_{name}s",
            action="append",
            default=[],
            metavar=metavar,
            help=meaning,
        )
    group.add_argument(
        f"--{prefix}no-trouble",
        dest="alert_trouble",
        action="store_false",
        help="no alert when a source fails, is held or recovers",
    )


def has_alert_filter(args: Namespace) -> bool:
    lists = (args.alert_events, args.alert_sources, args.alert_fields, args.alert_thresholds)
    return any(lists) or not args.alert_trouble
