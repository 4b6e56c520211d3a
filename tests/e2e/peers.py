"""HTTP/1.1 by h11 and HTTP/2 by h2 behind one interface, as clients and as servers.

A head is a list of (name, value) with HTTP/2's pseudo-fields first, whichever version carries it.
"""
import asyncio
import collections
import contextlib

import h11
import h2.config
import h2.connection
import h2.events
import h2.exceptions

READ_SIZE = 1 << 16


class Broken(Exception):
    """The stream was reset, or its connection ended in the middle of a message."""


class Head(list):
    def all(self, name):
        return [value for key, value in self if key == name]

    def get(self, name):
        return ", ".join(self.all(name)) or None

    @property
    def status(self):
        return int(self.get(":status"))


def decoded(fields):
    return Head((name.decode(), value.decode("latin-1")) for name, value in fields)


Response = collections.namedtuple("Response", "status head content trailers")


class Stream:
    """One side of one exchange. `head()` and `read()` receive; `send_head()`, `send()` and `end()` send."""

    trailers = Head()

    async def read_all(self):
        pieces = []
        while piece := await self.read():
            pieces.append(piece)
        return b"".join(pieces)

    async def response(self):
        head = await self.head()
        return Response(head.status, head, await self.read_all(), self.trailers)

    async def respond(self, content=b"", status=200, fields=()):
        await self.send_head([(":status", str(status)), ("content-length", str(len(content))), *fields])
        await self.send(content)
        await self.end()


class Connection:
    def __init__(self, reader, writer, received=None):
        self.reader, self.writer, self.received = reader, writer, received

    async def receive(self):
        try:
            data = await self.reader.read(READ_SIZE)
        except OSError as error:
            raise Broken(error) from error
        if self.received is not None:
            self.received += data
        return data

    async def write(self, data):
        self.writer.write(data)
        await self.writer.drain()

    async def request(self, method, target, fields=(), authority=None, end=False):
        """Starts a request. Without `end` or a content-length, its length is left open."""
        stream = self.new_stream()
        scheme = "https" if self.writer.get_extra_info("ssl_object") else "http"
        await stream.send_head([(":method", method), (":scheme", scheme),
                                (":authority", authority or self.authority), (":path", target), *fields], end)
        return stream

    async def fetch(self, method, target, fields=(), content=None, **settings):
        if content is None:
            return await (await self.request(method, target, fields, end=True, **settings)).response()
        fields = [*fields, ("content-length", str(len(content)))]
        stream = await self.request(method, target, fields, **settings)
        await stream.send(content)
        await stream.end()
        return await stream.response()

    def close(self):
        self.writer.transport.abort()


class Http1(Connection, Stream):
    """Carries one exchange at a time, so it is its own stream."""

    version = "1.1"

    def __init__(self, reader, writer, is_client, received=None):
        super().__init__(reader, writer, received)
        role = h11.CLIENT if is_client else h11.SERVER
        self.state = h11.Connection(role, max_incomplete_event_size=1 << 20)

    def new_stream(self):
        if self.state.our_state is not h11.IDLE:
            self.state.start_next_cycle()
        return self

    async def serve(self, handle):
        while True:
            await handle(self)
            if self.state.their_state is h11.SEND_BODY and self.state.our_state is h11.DONE:
                await self.read_all()
            if (self.state.our_state, self.state.their_state) != (h11.DONE, h11.DONE):
                return
            self.new_stream()

    async def _event(self):
        try:
            while (event := self.state.next_event()) is h11.NEED_DATA:
                self.state.receive_data(await self.receive())
        except h11.RemoteProtocolError as error:
            raise Broken(error) from error
        if isinstance(event, h11.ConnectionClosed):
            raise Broken("closed")
        return event

    async def head(self):
        event = await self._event()
        fields = decoded(event.headers)
        if not isinstance(event, h11.Request):
            return Head([(":status", str(event.status_code)), *fields])
        return Head([(":method", event.method.decode()), (":path", event.target.decode()),
                     *((":authority" if name == "host" else name, value) for name, value in fields)])

    async def read(self):
        event = await self._event()
        if isinstance(event, h11.Data):
            return bytes(event.data)
        self.trailers = decoded(event.headers)
        return b""

    async def send_head(self, head, end=False):
        head = Head(head)
        fields = [field for field in head if not field[0].startswith(":")]
        if head.get(":status"):
            kind = h11.InformationalResponse if head.status < 200 else h11.Response
            event = kind(status_code=head.status, headers=fields)
        else:
            if not end and not head.get("content-length"):
                fields.append(("transfer-encoding", "chunked"))
            event = h11.Request(method=head.get(":method"), target=head.get(":path"),
                                headers=[("host", head.get(":authority")), *fields])
        await self.write(self.state.send(event) + (self.state.send(h11.EndOfMessage()) if end else b""))

    async def send(self, data):
        if data:
            await self.write(self.state.send(h11.Data(data=data)))

    async def end(self, trailers=()):
        await self.write(self.state.send(h11.EndOfMessage(headers=list(trailers))))

    async def reset(self):
        self.writer.close()


class Http2Stream(Stream):
    version = "2"

    def __init__(self, connection, number):
        self.connection, self.state, self.number = connection, connection.state, number
        self.events = asyncio.Queue()
        connection.streams[number] = self

    async def _event(self):
        event = await self.events.get()
        if event is None or isinstance(event, h2.events.StreamReset):
            raise Broken(event and event.error_code)
        return event

    async def head(self):
        return decoded((await self._event()).headers)

    async def read(self):
        while not isinstance(event := await self._event(), h2.events.StreamEnded):
            if isinstance(event, h2.events.TrailersReceived):
                self.trailers = decoded(event.headers)
            elif event.data:
                with contextlib.suppress(h2.exceptions.StreamClosedError, KeyError):
                    self.state.increment_flow_control_window(event.flow_controlled_length, self.number)
                await self.connection.flush()
                return event.data
        return b""

    async def send_head(self, head, end=False):
        self.state.send_headers(self.number, list(head), end_stream=end)
        await self.connection.flush()

    async def send(self, data):
        data = memoryview(data)
        while data:
            size = min(self.state.local_flow_control_window(self.number), self.state.max_outbound_frame_size)
            if size <= 0:
                await self.connection.changed()
                continue
            self.state.send_data(self.number, bytes(data[:size]))
            data = data[size:]
            await self.connection.flush()

    async def end(self, trailers=()):
        if trailers:
            return await self.send_head(trailers, end=True)
        self.state.end_stream(self.number)
        await self.connection.flush()

    async def reset(self, code=2):
        self.state.reset_stream(self.number, code)
        await self.connection.flush()


class Http2(Connection):
    version = "2"

    def __init__(self, reader, writer, is_client, received=None):
        super().__init__(reader, writer, received)
        # Tests send what a careful client would not.
        self.state = h2.connection.H2Connection(h2.config.H2Configuration(
            client_side=is_client, validate_outbound_headers=False, normalize_outbound_headers=False,
            normalize_inbound_headers=False))
        self.state.decoder.max_header_list_size = 1 << 20
        self.state.initiate_connection()
        self.state.increment_flow_control_window(1 << 30)
        self.writer.write(self.state.data_to_send())
        self.streams, self.change, self.ended = {}, asyncio.Event(), False
        self.tasks = [asyncio.create_task(self.serve(None))] if is_client else []

    def new_stream(self):
        return Http2Stream(self, self.state.get_next_available_stream_id())

    async def flush(self):
        await self.write(self.state.data_to_send())

    async def changed(self):
        if self.ended:
            raise Broken("closed")
        self.change.clear()
        await self.change.wait()

    async def _handle(self, handle, stream):
        with contextlib.suppress(Broken, OSError, h2.exceptions.StreamClosedError):
            await handle(stream)

    def _deliver(self, event, handle):
        if isinstance(event, h2.events.RequestReceived):
            self.tasks.append(asyncio.create_task(self._handle(handle, Http2Stream(self, event.stream_id))))
        stream = self.streams.get(getattr(event, "stream_id", None))
        if stream and not isinstance(event, h2.events.WindowUpdated):
            stream.events.put_nowait(event)

    async def serve(self, handle):
        with contextlib.suppress(Broken, h2.exceptions.ProtocolError):
            while data := await self.receive():
                for event in self.state.receive_data(data):
                    self._deliver(event, handle)
                self.writer.write(self.state.data_to_send())
                self.change.set()
        self.ended = True
        self.change.set()
        for stream in self.streams.values():
            stream.events.put_nowait(None)


VERSIONS = {"1.1": Http1, "2": Http2}
PROTOCOL_NAMES = {"1.1": "http/1.1", "2": "h2"}
