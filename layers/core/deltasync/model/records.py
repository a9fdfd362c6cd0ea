"""How a source describes its records, and the pages that they come on."""

import io
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from deltasync.model.base import Input

GROUP_FIELD = "rows"

Name = Annotated[str, StringConstraints(min_length=1, max_length=1000)]

# The options that only some formats can use.
_FORMATS_BY_OPTION = {
    "columns": ("csv", "json", "jsonl", "html", "workbook"),
    "short_rows": ("csv", "json", "jsonl", "html"),
    "delimiter": ("csv",),
    "quotes": ("csv",),
}

# The fields that each type of paging needs, and those that it can use.
_REQUIRED_BY_TYPE = {"url": ("next",), "token": ("next", "param")}
_ALLOWED_BY_TYPE = {
    "link": (),
    "url": ("next", "header"),
    "token": ("next", "header", "param"),
    "offset": ("param", "start", "size"),
    "page": ("param", "start", "size"),
}


class Join(Input):
    member: Name = Field(description="A file in the same ZIP, whose rows have the fields of `key`.")
    into: Name = Field(description="The record's field that gets those rows, in no order.")


class Records(Input):
    key: tuple[Name, ...] = Field(min_length=1, description="The fields that identify a record.")
    path: str | tuple[Name, ...] | None = Field(
        None,
        description="Where the records are: one or more dotted paths, CSS selectors or sheets.",
    )
    fields: dict[Name, Name] = Field(
        {}, description="For HTML, each field's CSS selector. `a@href` reads an attribute."
    )
    download: Name | None = Field(
        None, description="A glob. The file is the one link that matches it on the page at `url`."
    )
    watch: tuple[Name, ...] = Field((), description="Only these fields count as content.")
    ignore: tuple[Name, ...] = Field((), description="These fields never count as content.")
    unordered: tuple[Name, ...] = Field((), description="Arrays whose order means nothing.")
    status: tuple[Name, ...] = Field((), description="Fields whose change is a STATUS_CHANGE.")
    label: tuple[Name, ...] = Field((), description="Fields that name a record for people.")
    exact: bool = Field(
        False,
        description="Whether white space, Unicode normal form and empty XML elements count as changes.",
    )
    columns: tuple[Name, ...] = Field((), description="The column names of a file with no header.")
    member: Name | None = Field(None, description="The file in a ZIP, or a workbook's sheet.")
    mode: Literal["snapshot", "window"] = Field(
        "snapshot", description="In a window, absence is not removal."
    )
    format: Literal["json", "jsonl", "csv", "xml", "html", "workbook"] | None = Field(
        None, description="By default the content tells, except for `html`."
    )
    delimiter: str | None = Field(
        None, description="The character between cells. By default the header tells."
    )
    quotes: Literal["auto", "standard", "none"] = Field(
        "auto", description="Whether quotes enclose cells. `auto` fails where that is in doubt."
    )
    encoding: Name | None = Field(
        None, description="The text's encoding, unless it has a byte order mark."
    )
    short_rows: Literal["fail", "pad"] = Field(
        "fail", description="What becomes of a row with too few cells."
    )
    bad_rows: Literal["fail", "skip"] = Field(
        "fail", description="What becomes of a row that has no key, or does not fit the header."
    )
    duplicates: Literal["fail", "group"] = Field(
        "fail", description="What becomes of records with one key."
    )
    nulls: tuple[str, ...] = Field((), description="Texts that stand for null.")
    split: dict[Name, Name] = Field(
        {}, description="Fields that hold a packed list, each with its separator."
    )
    lists: tuple[Name, ...] = Field(
        (), description="Fields that are arrays even when they have one value."
    )
    join: tuple[Join, ...] = Field(
        (), description="Other members of the ZIP, to be put under their records."
    )
    total: Name | None = Field(
        None, description="The dotted path of the number of records that there should be."
    )
    on_error: Literal["fail", "ignore"] = Field(
        "fail", description="What becomes of an answer that has records, and declares an error too."
    )
    not_found: Literal["fail", "empty"] = Field(
        "fail", description="Whether a 404 means that nothing matches."
    )

    @property
    def paths(self) -> tuple[str, ...]:
        """Every `path`, whether one or several were given."""
        if isinstance(self.path, tuple):
            return self.path
        return (self.path,) if self.path else ()

    @field_validator(
        "key", "watch", "ignore", "unordered", "status", "lists", "label", mode="before"
    )
    @classmethod
    def _list_one_name(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @field_validator("path")
    @classmethod
    def _unlist_one_path(cls, path: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        """Give `[a]` and `a` one form, and so one fingerprint."""
        if isinstance(path, tuple) and len(path) < 2:
            return path[0] if path else None
        return path

    @field_validator("delimiter")
    @classmethod
    def _check_delimiter(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        if len(delimiter) != 1 or delimiter in '"\r\n\0':
            raise ValueError(
                'must be one character other than a quote or a line break; a tab is "\\t", double-quoted'
            )
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"{encoding!r} is not a text encoding: try utf-8, cp1252 or shift_jis"
            ) from None
        return encoding

    @model_validator(mode="after")
    def _check_no_repeats(self) -> Self:
        names_by_option = {
            "key": self.key,
            "path": self.paths,
            "columns": self.columns,
            "join": tuple(join.into for join in self.join),
        }
        for option, names in names_by_option.items():
            if len(set(names)) < len(names):
                raise ValueError(f"`{option}` names a field twice: give each once")
        return self

    @model_validator(mode="after")
    def _check_ignore(self) -> Self:
        for option in ("key", "status", "watch"):
            in_both = set(self.ignore).intersection(getattr(self, option))
            if in_both:
                raise ValueError(
                    f"{min(in_both)!r} is in both `{option}` and `ignore`: take it out of one"
                )
        return self

    @model_validator(mode="after")
    def _check_key(self) -> Self:
        arrays = {*self.split, *self.lists, *(join.into for join in self.join)}
        arrays_in_key = arrays.intersection(self.key)
        if arrays_in_key:
            raise ValueError(
                f"{min(arrays_in_key)!r} is part of `key`, "
                "so `split`, `lists` and `join` cannot make it an array"
            )
        not_in_columns = set(self.key).difference(self.columns)
        if self.columns and not_in_columns:
            raise ValueError(
                f"`key` names {min(not_in_columns)!r}, which is not in `columns`: spell them alike"
            )
        if self.duplicates == "group" and GROUP_FIELD in self.key:
            raise ValueError(
                f"a group keeps its records in {GROUP_FIELD!r}, so `key` cannot have that name"
            )
        return self

    @model_validator(mode="after")
    def _check_format(self) -> Self:
        for name, formats in _FORMATS_BY_OPTION.items():
            field = type(self).model_fields[name]
            is_set = getattr(self, name) != field.default
            if is_set and self.format not in (None, *formats):
                raise ValueError(
                    f"`{field.alias}` is not for {self.format}: take it out, or change `format`"
                )
        is_delimited = self.delimiter or self.format == "csv"
        if is_delimited and (self.path or self.total):
            raise ValueError("`path` and `total` are not for delimited text, which needs neither")
        if self.join and not self.member:
            raise ValueError("`join` needs `member`: name the file that has the records themselves")
        return self

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if not self.fields:
            return self
        if self.format != "html" or not self.path:
            raise ValueError(
                '`fields` needs format: "html", and the CSS selector of one record as `path`'
            )
        if self.columns:
            raise ValueError("`fields` and `columns` both name the fields: keep one")
        for name in (*self.key, *self.watch, *self.status):
            if name not in self.fields:
                raise ValueError(f"{name!r} is not in `fields`: give it a selector there")
        return self


class Paginate(Input):
    type: Literal["link", "url", "token", "offset", "page"]
    next: Name | None = Field(None, description="The dotted path of the next page's URL or token.")
    param: Name | None = Field(
        None, description="The parameter that takes the token, offset or page number."
    )
    place: Literal["query", "body"] = Field(
        "query",
        alias="in",
        description="Where `param` is sent. In a JSON body it is a dotted path.",
    )
    header: Name | None = Field(
        None, description="The response header with the next URL or token, in place of `next`."
    )
    start: int | None = Field(
        None, ge=0, le=10**15, description="The first offset (0) or page number (1)."
    )
    size: int | None = Field(
        None, ge=1, description="How many records a full page has. A shorter one is the last."
    )
    more: Name | None = Field(
        None, description="The dotted path of a flag that is false on the last page."
    )
    last: Name | None = Field(
        None, description="The dotted path of a flag that is true on the last page."
    )
    max_pages: int = Field(10_000, ge=1, le=100_000, description="A listing with more pages fails.")

    @model_validator(mode="after")
    def _check_type(self) -> Self:
        for name in ("next", "header", "param", "start", "size"):
            given = getattr(self, name) is not None
            is_replaced = name == "next" and self.header is not None
            if not given and not is_replaced and name in _REQUIRED_BY_TYPE.get(self.type, ()):
                description = str(type(self).model_fields[name].description)
                raise ValueError(f"the type {self.type!r} needs `{name}`. {description}")
            if given and name not in _ALLOWED_BY_TYPE[self.type]:
                raise ValueError(
                    f"the type {self.type!r} has no use for `{name}`: take it out, or change `type`"
                )
        if self.next and self.header:
            raise ValueError("`next` and `header` both name the next page: keep one")
        if self.place == "body" and "param" not in _ALLOWED_BY_TYPE[self.type]:
            raise ValueError(f"the type {self.type!r} sends no parameter: take `in` out")
        if self.more and self.last:
            raise ValueError("`more` and `last` are two ways to say the same: keep one")
        return self
