"""Brings a mirror's rows to the head, and then embeds the chunks that lack vectors.

Rows never wait for a model. Each batch of vectors is a transaction of its own, under the mirror's lock, so a kill
repeats one batch at most, and two mirrors never embed the same text.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from deltasync.client.client import Client
from deltasync.errors import InvalidRequest
from deltasync.identity.ids import content_hash
from deltasync.mirror.databases import Database
from deltasync.mirror.embed.loaded_model import LoadedModel, check_dimensions, is_same_model
from deltasync.mirror.embed.models import ModelChoice
from deltasync.mirror.embed.vector_table import SavedModel, VectorTable
from deltasync.mirror.embed.windows import split_to_fit
from deltasync.mirror.embedding_text import heading_trail, under_trail
from deltasync.mirror.loop import catch_up

CHUNKS_PER_BATCH = 64

Progress = Callable[[int, int], None]  # takes the chunks that are done, and all that are to do


@dataclass
class IndexUpdate:
    """What one update of a mirror did."""

    cursor: int
    added: int
    removed: int
    model: str | None = None  # None for a mirror without vectors
    embedded: int = 0  # texts that went to the model
    reused: int = 0  # chunks whose text had a vector already


def update_index(
    client: Client,
    database: Database,
    models: LoadedModel,
    choice: ModelChoice | None,
    *,
    rebuild: bool,
    progress: Progress | None,
) -> IndexUpdate:
    """Update a mirror with the chosen model, or else with the one that it remembers, if any."""
    with database.writing() as table:
        saved = database.vectors(table).saved_model()
    choice = _choice_to_use(saved, choice, rebuild)
    # A new model is tried before anything is written, so that a misspelt name costs no vectors.
    sampled = models.sample(choice) if choice and (rebuild or not saved) else None
    rows = catch_up(client, database.writing, rebuild=rebuild)
    done = IndexUpdate(rows.cursor, rows.added, rows.removed)
    if choice is None:
        return done
    done.model = choice.name
    with database.writing() as table:
        vectors = database.vectors(table)
        model = _prepare(vectors, sampled, rebuild)
        remaining = vectors.count_unembedded()
    finished = 0
    while remaining:
        if progress:
            progress(finished, finished + remaining)
        with database.writing() as table:
            vectors = database.vectors(table)
            if vectors.saved_model() != model:
                raise InvalidRequest("another mirror has changed the model meanwhile: run it again")
            count = _embed_batch(vectors, model, models, done)
        finished += count
        remaining = max(remaining - count, 0) if count else 0
    if progress and finished:
        progress(finished, finished)
    if rebuild:
        with database.writing() as table:
            vectors = database.vectors(table)
            if not vectors.count_unembedded():  # or a second mirror has yet to reuse them
                vectors.delete_unused()
    return done


def _choice_to_use(
    saved: SavedModel | None, choice: ModelChoice | None, rebuild: bool
) -> ModelChoice | None:
    if saved is None:
        return choice
    repeats_name = choice == ModelChoice(saved.choice.name, None)
    if choice is None or repeats_name:
        return saved.choice
    if choice != saved.choice and not rebuild:
        raise InvalidRequest(
            f"the mirror's vectors are of {saved.choice}: leave out --embed, "
            f"or add --rebuild to embed everything again with {choice}"
        )
    return choice


def _prepare(vectors: VectorTable, sampled: SavedModel | None, rebuild: bool) -> SavedModel:
    """Make the tables ready for a model, and return it as the mirror remembers it."""
    saved = vectors.saved_model()
    if sampled and not (saved and is_same_model(saved, sampled)):
        _choice_to_use(saved, sampled.choice, rebuild)  # a second mirror may have come first
        vectors.replace_model(sampled)
        return sampled
    assert saved, "a mirror that remembers no model has sampled one"
    if not vectors.exists():
        vectors.create(len(saved.sample))
    return saved


def _embed_batch(
    vectors: VectorTable, saved: SavedModel, models: LoadedModel, done: IndexUpdate
) -> int:
    """Give one batch of chunks their vectors, and return how many chunks that was."""
    chunks = vectors.unembedded(CHUNKS_PER_BATCH)
    texts = {}
    for chunk in chunks:
        trail = heading_trail(chunk.title, chunk.headings)
        text_hash = content_hash(under_trail(trail, chunk.text))
        texts[text_hash] = (trail, chunk.text)
        vectors.link(chunk.chunk_id, text_hash)
    known = vectors.known(texts)
    unseen = {text_hash: text for text_hash, text in texts.items() if text_hash not in known}
    if unseen:
        _embed_texts(vectors, saved, models, unseen)
    done.embedded += len(unseen)
    done.reused += len(chunks) - len(unseen)
    return len(chunks)


def _embed_texts(
    vectors: VectorTable, saved: SavedModel, models: LoadedModel, texts: dict[str, tuple[str, str]]
) -> None:
    """Embed each heading trail and text, and store the vectors of its parts under its hash."""
    model = models.matching(saved)
    parts = {text_hash: split_to_fit(*text, model) for text_hash, text in texts.items()}
    embedded = model.embed([part for each in parts.values() for part in each])
    for vector in embedded:
        check_dimensions(saved, vector)
    in_order = iter(embedded)
    for text_hash, each in parts.items():
        vectors.insert(text_hash, list(islice(in_order, len(each))))
