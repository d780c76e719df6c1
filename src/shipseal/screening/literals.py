"""Finding which of many literals a large file holds, in one pass and not in one for each."""

from collections.abc import Iterable

import re2


class Literals:
    """Some ASCII texts that files are searched for, in any letter case."""

    def __init__(self, literals: Iterable[str]) -> None:
        self._literals = tuple(literals)
        options = re2.Options()
        options.case_sensitive, options.encoding = False, re2.Options.Encoding.LATIN1
        self._patterns = re2.Set.SearchSet(options)
        for literal in self._literals:
            self._patterns.Add(re2.escape(literal.encode("ascii")))
        # Every file has a start, so only a search that failed finds nothing.
        self._patterns.Add(rb"\A")
        self._patterns.Compile()

    def found_in(self, data: bytes) -> set[str]:
        """Give those that the file holds, or all of them if the search fails."""
        numbers = self._patterns.Match(data) or range(len(self._literals))
        return {literal for number, literal in enumerate(self._literals) if number in numbers}
