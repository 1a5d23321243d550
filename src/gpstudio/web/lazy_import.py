"""Imports the pages that need pandas and SciPy in a thread, so the server stays responsive."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import ModuleType

# Two threads that import one package with cycles in it can each find the other's half.
_IMPORTER = ThreadPoolExecutor(max_workers=1)


async def import_page(name: str) -> ModuleType:
    return await asyncio.wrap_future(_IMPORTER.submit(import_module, f"gpstudio.web.pages.{name}"))
