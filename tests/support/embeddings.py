"""An embeddings endpoint on a test's site."""

import json
import re
import zlib

KEY = "not-a-real-key"
SYNONYMS = {"automobile": "car", "hound": "dog"}


class Endpoint:
    """Its vectors count words, and know SYNONYMS. `failures` are answered first; None among them is a success."""

    def __init__(self, site):
        self.requests, self.failures, self.dimensions = [], [], 256
        self.env = {"OPENAI_BASE_URL": site.url("/v1/"), "OPENAI_API_KEY": KEY}
        site.pages["/v1/embeddings"] = self._answer

    def take_texts(self):
        """Return the texts that were embedded since the last call."""
        texts = [text for request in self.requests for text in request["input"]]
        self.requests.clear()
        return texts

    def _answer(self, request):
        asked = json.loads(request.body)
        if request.headers["Authorization"] != f"Bearer {KEY}":
            return 401, {}, f"Incorrect key: {request.headers['Authorization']}".encode()
        if asked["model"] == "typo":
            return 404, {}, b"no such model"
        failure = self.failures.pop(0) if self.failures else None
        if failure:
            return failure(request) if callable(failure) else failure
        self.requests.append(asked)
        data = [
            {"index": index, "embedding": self._vector(text)}
            for index, text in enumerate(asked["input"])
        ]
        return 200, {}, json.dumps({"data": data[::-1]}).encode()

    def _vector(self, text):
        vector = [0] * self.dimensions
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % self.dimensions] += 1
        return vector
