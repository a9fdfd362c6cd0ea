import json

from deltasync.mcp_server.answers import ANSWER_BYTES


class Agent:
    """The SDK's client, which checks of every answer that it is small and holds no markup."""

    def __init__(self, portal, session):
        self._portal, self._session = portal, session

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._session.list_tools).tools}

    def __call__(self, tool, **arguments):
        result = self._portal.call(self._session.call_tool, tool, arguments)
        text = result.content[0].text
        assert len(text.encode()) <= ANSWER_BYTES and not set(text) & set("<`\n\u202e\U000e0041")
        answer = json.loads(text)
        assert result.is_error == ("error" in answer)
        return answer

    def pages(self, tool, **arguments):
        pages = [self(tool, **arguments)]
        while pages[-1]["next"]:
            pages.append(self(tool, next=pages[-1]["next"]))
        return pages


def trusted(value):
    if isinstance(value, dict):
        return [trusted(inner) for key, inner in value.items() if key != "untrusted"]
    return [trusted(inner) for inner in value] if isinstance(value, list) else value
