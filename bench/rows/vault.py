"""One template of 1,000 KV v2 secrets, in HCL and in Go, with 20 ms added to each request, against Vault Agent."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from measure import Row, Run, measure
from support.programs import INLAY, program
from support.vault import vault_server

SECRETS = int(os.environ.get("BENCH_SECRETS", "1000"))
DELAY_SECONDS = 0.020

AGENT = """
exit_after_auth = true
vault {{ address = "{address}" }}
auto_auth {{
  method "token_file" {{
    config = {{ token_file_path = "{folder}/token" }}
  }}
}}
template {{
  source      = "{folder}/agent.ctmpl"
  destination = "{folder}/agent.out"
}}
"""


class SlowLink:
    """Passes HTTP/1.1 on to a port, late, and counts the requests."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.requests = 0

    async def serve(self, near_reader: asyncio.StreamReader, near_writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
        await asyncio.gather(self.copy(near_reader, far_writer, DELAY_SECONDS), self.copy(far_reader, near_writer, 0))

    async def copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            while chunk := await reader.read(1 << 16):
                if delay and b" HTTP/1.1\r\n" in chunk:
                    self.requests += 1
                    await asyncio.sleep(delay)
                writer.write(chunk)


@contextlib.contextmanager
def listening(link: SlowLink) -> Iterator[str]:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(link.serve, "127.0.0.1", 0, backlog=4096))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(server.close)


def rows(folder: Path) -> Iterator[Row]:
    paths = [f"secret/bench/{i}" for i in range(SECRETS)]
    (folder / "inlay.tpl").write_text("".join(f'${{vault("{path}", "password")}}\n' for path in paths))
    (folder / "agent.ctmpl").write_text(
        "".join('{{ with secret "' + path + '" }}{{ .Data.data.password }}{{ end }}\n' for path in paths)
    )
    with vault_server() as vault:
        for i, path in enumerate(paths):
            vault.put(path, {"password": f"password-{i}"})
        token = vault.token_with('path "secret/data/bench/*" { capabilities = ["read"] }')
        (folder / "token").write_text(token)
        link = SlowLink(int(vault.address.rpartition(":")[2]))
        with listening(link) as address:
            (folder / "agent.hcl").write_text(AGENT.format(address=address, folder=folder))
            env = {"HOME": folder, "VAULT_ADDR": address, "VAULT_TOKEN": token}
            hcl = Run([INLAY, "render", "-out", "hcl.out", "inlay.tpl"], folder, env)
            go = Run([INLAY, "render", "-out", "go.out", "agent.ctmpl"], folder, env)
            hcl.seconds()
            requests = link.requests
            agent = Run([program("vault"), "agent", "-config", "agent.hcl"], folder, {"HOME": folder})
            ours, ours_in_go, theirs = measure(hcl, go, agent)
    if len({(folder / f"{name}.out").read_bytes() for name in ("hcl", "go", "agent")}) > 1:
        raise RuntimeError("inlay and Vault Agent rendered different files")
    yield Row(
        work=f"One template, {SECRETS:,} KV v2 secrets, 20 ms a request ({requests:,} requests)",
        peer="`vault agent`",
        ours=ours,
        theirs=theirs,
        reach=f"6x, a tenth of the memory, {SECRETS + 1:,} requests",
        reached=theirs.seconds >= 6 * ours.seconds
        and theirs.megabytes >= 10 * ours.megabytes
        and requests == SECRETS + 1,
    )
    yield Row(
        work=f"The same {SECRETS:,} secrets in a Go template",
        peer="`vault agent`",
        ours=ours_in_go,
        theirs=theirs,
        reach="8 times faster, a tenth of the memory",
        reached=theirs.seconds >= 8 * ours_in_go.seconds and theirs.megabytes >= 10 * ours_in_go.megabytes,
    )
