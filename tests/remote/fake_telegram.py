"""A Bot API server on loopback, written from Telegram's documentation, with its limits and its errors."""

import json
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread
from urllib.parse import parse_qsl

TOKEN, OWNER = "123:secret-word", 42
BOT = {"id": 123, "is_bot": True, "first_name": "Bot", "username": "my_bot"}


class Refusal(Exception):
    """An HTTP status, its description and any parameters."""


class FakeTelegram(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address, self._numbers = f"http://127.0.0.1:{self.server_port}", count(1)
        self.updates, self.sent, self.photos = [], [], []
        self.refusals = {}
        """By method: what its next calls get."""
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def say(self, text, chat=OWNER, user=OWNER):
        self._add(message=self._message(chat, text=text) | {"from": _user(user)})

    def press(self, label, user=OWNER):
        question = next(sent for sent in reversed(self.sent) if "reply_markup" in sent)
        button = next(each for each in question["reply_markup"]["inline_keyboard"][0] if each["text"] == label)
        press = {"id": "1", "from": _user(user), "chat_instance": "1", "message": question}
        self._add(callback_query=press | {"data": button["callback_data"]})

    def answer(self, path, given):
        _, token, method = path.replace("%3A", ":").split("/")
        if token != f"bot{TOKEN}":
            raise Refusal(401, "Unauthorized")
        if self.refusals.get(method):
            raise self.refusals[method].pop(0)
        match method:
            case "getMe":
                return BOT
            case "getUpdates":  # an offset confirms all before it
                self.updates = [each for each in self.updates if each["update_id"] >= int(given.get("offset", 0))]
                return self.updates[: min(int(given.get("limit", 100)), 100)]
            case "sendMessage":
                return self._send(given)
            case "sendPhoto":
                self.photos.append(given["photo"])
                return self._message(int(given["chat_id"]))
            case "setMyCommands" | "answerCallbackQuery" | "editMessageReplyMarkup":
                return True
        raise Refusal(404, "Not Found")

    def _send(self, given):
        text, markup = given.get("text", ""), json.loads(given.get("reply_markup", "{}"))
        if not 1 <= len(text.encode("utf-16-le")) // 2 <= 4096:
            raise Refusal(400, "Bad Request: message is too long" if text else "Bad Request: message text is empty")
        if any(
            len(button["callback_data"].encode()) > 64 for row in markup.get("inline_keyboard", ()) for button in row
        ):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        assert "parse_mode" not in given
        self.sent.append(self._message(int(given["chat_id"]), text=text, **{"reply_markup": markup} if markup else {}))
        return self.sent[-1]

    def _message(self, chat, **content):
        kind = "private" if chat > 0 else "group"
        return {"message_id": next(self._numbers), "date": 1_700_000_000, "chat": {"id": chat, "type": kind}, **content}

    def _add(self, **update):
        self.updates.append({"update_id": next(self._numbers), **update})


def _user(number):
    return {"id": number, "is_bot": False, "first_name": "Trader"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            status, answer = 200, {"ok": True, "result": self.server.answer(self.path, self._given())}
        except Refusal as refusal:
            status, description, *more = refusal.args
            answer = {"ok": False, "error_code": status, "description": description, "parameters": dict(*more)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def _given(self):
        body, kind = self.rfile.read(int(self.headers["Content-Length"])), self.headers.get("Content-Type", "")
        if not kind.startswith("multipart"):
            return dict(parse_qsl(body.decode()))
        parts = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body).get_payload()
        return {part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts}

    def log_message(self, *_):
        pass
