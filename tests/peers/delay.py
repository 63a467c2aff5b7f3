"""A TCP relay that holds bytes back, each way: delay.py PORT HOST PORT SECONDS. It listens on loopback."""

import asyncio
import sys
import time

port, target, delay = int(sys.argv[1]), (sys.argv[2], int(sys.argv[3])), float(sys.argv[4])


async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    queue: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(1024)

    async def deliver() -> None:
        while (item := await queue.get())[1]:
            await asyncio.sleep(item[0] - time.monotonic())
            writer.write(item[1])
            await writer.drain()
        writer.close()

    async def take() -> None:
        while True:
            data = await reader.read(65536)
            await queue.put((time.monotonic() + delay, data))
            if not data:
                return

    await asyncio.gather(deliver(), take())


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        far_reader, far_writer = await asyncio.open_connection(*target)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))
    except OSError:
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", port)
    print("ready", file=sys.stderr, flush=True)
    await server.serve_forever()


asyncio.run(main())
