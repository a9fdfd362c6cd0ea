"""Recording which files a commit's rows came from."""

from deltasync.log.append import Appender
from deltasync.sync.settle.ceiling import Admission
from deltasync.sync.settle.records.write import WrittenRecords


def write_provenance(admission: Admission, records: WrittenRecords, appender: Appender) -> None:
    """Add each response that gave rows. One whose changes were all held or deferred is left out."""
    if not appender.rows:
        return
    for url, (_, diff) in admission.pages.changes.items():
        decision = admission.pages.by_url[url]
        fetch = decision.accepted.fetch if decision.accepted else None
        if fetch and (diff.arriving or diff.leaving):
            appender.add_file(decision.owners[0], fetch)
    for record_set in admission.record_sets:
        source = record_set.source
        has_changed = any(written.changed for written in records[source.position])
        if record_set.observation and has_changed:
            for fetch in record_set.observation.fetches:
                appender.add_file(source.name, fetch)
