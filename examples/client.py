"""Starts a confined server from the official Python SDK, with mcpcage on PATH.

pip install 'mcp<2'
python client.py [SERVER COMMAND...]
"""

import asyncio
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp.client.stdio import stdio_client
from mcp.types import TextContent

from mcp import ClientSession, StdioServerParameters

DEFAULT_SERVER: list[str] = ["npx", "-y", "@modelcontextprotocol/server-filesystem"]


async def show(session: ClientSession, folder: Path, name: str) -> None:
    result = await session.call_tool("read_text_file", {"path": str(folder / name)})
    text = "".join(part.text for part in result.content if isinstance(part, TextContent))
    print(f"{name}: {'blocked' if result.isError else 'read'}: {text}")


async def main(server: list[str], folder: Path) -> None:
    (folder / "notes").mkdir()
    (folder / "notes/today.txt").write_text("Buy milk.")
    (folder / "secret.txt").write_text("The key is under the mat.")

    # The server is told to allow the whole folder. mcpcage gives it only notes/, and no network.
    policy = ["--name", "example", "--read", str(folder / "notes"), "--net", "none"]
    parameters = StdioServerParameters(
        command="mcpcage",
        args=["run", *policy, "--", *server, str(folder)],
        # mcpcage needs your proxy and registry settings for an install. The server gets none.
        env=dict(os.environ),
    )

    async with stdio_client(parameters) as streams, ClientSession(*streams) as session:
        await session.initialize()
        await show(session, folder, "notes/today.txt")
        await show(session, folder, "secret.txt")


if __name__ == "__main__":
    with TemporaryDirectory(prefix="example-") as temporary:
        asyncio.run(main(sys.argv[1:] or DEFAULT_SERVER, Path(temporary)))
