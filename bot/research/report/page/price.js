// The candles of one symbol, with the trades and levels on them. Its controls are in price.html.
// The x axis counts bars, so weekends and holidays take no room.
"use strict";
const MOST_CANDLES = 600, MOST_MARKED = 300, FEWEST_BARS = 10, ROOM_AT_THE_END = 2;
const LEVELS = {
  stop: { name: "stop", color: LOSS },
  target: { name: "target", color: GAIN },
  order: { name: "resting order", color: "#8146c1" },
  entry: { name: "entry", color: OWN },
};

function unpackMarket(packed) {
  const columns = (table, names) => Object.fromEntries(names.map((name) => [name, unpack(table[name])]));
  const levels = Object.entries(packed.levels).map(([kind, table]) => ({ kind, ...columns(table, ["from", "to", "price"]) }));
  return { ...packed, ...columns(packed, ["time", "open", "high", "low", "close"]), levels };
}

class PriceChart {
  box = $("#price");
  trades = [];
  standing = []; // levels that are in force now, as { kind, label, price }
  chosen = null;

  constructor() {
    for (const button of $$("[data-days]")) button.onclick = () => this.showDays(Number(button.dataset.days));
    $("#earlier").onclick = () => this.show(this.first - 1, this.length);
    $("#later").onclick = () => this.show(this.last + this.length, this.length);
    $("#closer").onclick = () => this.zoom(1 / 2);
    $("#further").onclick = () => this.zoom(2);
  }

  get length() { return this.last - this.first + 1; }
  get end() { return this.market.time.length - 1; }
  get usualLength() { return Math.min(Math.round(this.box.clientWidth / 7), 140); }

  // The bar that holds this moment. A moment after the last closed bar lies in the next.
  place(moment) {
    const { time, duration } = this.market;
    if (moment >= time[this.end] + duration) return this.end + 1;
    let low = 0, high = this.end;
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (time[middle] <= moment) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  open(market, moment = Infinity) {
    this.market = market;
    this.chosen = null;
    this.show(this.place(moment) + 10, this.usualLength);
  }

  // Newer bars of the same symbol. The view follows them if it was at the end, and else stays on its bars.
  renew(market) {
    const moment = this.last === this.end ? Infinity : this.market.time[this.last];
    this.market = market;
    this.show(this.place(moment), this.wanted);
  }

  choose(trade) {
    const first = this.place(trade.entry_time), last = this.place(trade.exit_time), around = Math.round(this.usualLength / 4);
    this.chosen = trade;
    this.show(last + around, last - first + 1 + 2 * around);
    this.box.parentNode.scrollIntoView({ block: "nearest" });
  }

  showDays(days) {
    const { time } = this.market, since = time[this.last] - days * DAY;
    if (since >= time[0]) return this.show(this.last, this.last - this.place(since));
    const length = time.findLastIndex((each) => each < time[0] + days * DAY) + 1;
    this.show(length - 1, length);
  }

  zoom(factor) {
    const length = Math.max(Math.round(this.length * factor), FEWEST_BARS);
    this.show(this.last === this.end ? this.end : this.last + Math.round((length - this.length) / 2), length);
  }

  show(last, length) {
    this.wanted = length;
    this.last = Math.min(Math.max(last, length - 1), this.end);
    this.first = Math.max(this.last - length + 1, 0);
    this.draw();
  }

  draw() {
    const { symbol, time, duration, digits, width } = this.market, atEnd = this.last === this.end;
    const from = time[this.first], to = atEnd ? Infinity : time[this.last] + duration;
    const within = this.trades.filter((trade) => trade.symbol === symbol && trade.exit_time >= from && trade.entry_time < to);
    const marked = within.length <= MOST_MARKED, [candles, merged] = this.candles();
    const labelled = this.chosen ? levelsOf(this.chosen) : atEnd ? this.standing : [];
    const marks = marked ? [...(merged < 4 ? this.levelLines(from, to) : []), ...this.tradeMarks(within)] : [];
    const fresh = !this.box.data;
    $("#price-note").textContent = `${stamp(from)} to ${stamp(time[this.last])}` +
      (merged * width > 1 ? `, ${merged * width} bars a candle` : "") +
      (marked ? "" : `; zoom in to see these ${count(within.length)} trades`);
    $("#chosen").textContent = !this.chosen ? "" :
      story(this.chosen, digits) + (this.chosen.exit_time < time[0] ? " It is older than the bars of this chart." : "");
    Plotly.react(this.box, [candles, ...marks.filter((trace) => trace.x.length)], layout({
      showlegend: true,
      hovermode: "closest",
      xaxis: axis({ range: [this.first - 0.7, this.last + 0.7 + atEnd * ROOM_AT_THE_END], rangeslider: { visible: false }, showgrid: false, ...this.ticks() }),
      yaxis: axis({ range: heights(candles, labelled, marks), fixedrange: true, tickformat: `.${digits}f` }),
      shapes: [...labelled.map(levelShape), ...this.band()],
      annotations: labelled.map((level, place) => levelLabel(level, place, digits)),
    }), { ...OPTIONS, doubleClick: false });
    if (fresh) this.listen();
  }

  listen() {
    // Plotly swallows the mouse-up, and with it the browser's own double-click.
    this.box.addEventListener("mousedown", (press) => press.detail === 2 && !press.target.closest(".legend") && this.zoom(4), true);
    this.box.on("plotly_relayout", (change) => {
      if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
      const [first, last] = this.box.layout.xaxis.range.map(Math.round);
      this.show(last, Math.max(last - first + 1, FEWEST_BARS));
    });
  }

  // Only the visible bars are drawn, merged into at most MOST_CANDLES, so ten years are as quick as a week.
  candles() {
    const { time, open, high, low, close, digits } = this.market, merged = Math.ceil(this.length / MOST_CANDLES);
    const trace = { x: [], open: [], high: [], low: [], close: [], text: [] };
    for (let bar = this.first; bar <= this.last; bar += merged) {
      const next = Math.min(bar + merged, this.last + 1);
      const candle = { open: open[bar], high: Math.max(...high.subarray(bar, next)), low: Math.min(...low.subarray(bar, next)), close: close[next - 1] };
      for (const name in candle) trace[name].push(candle[name]);
      trace.x.push((bar + next - 1) / 2);
      trace.text.push([stamp(time[bar]), ...Object.entries(candle).map(([name, price]) => `${name} ${price.toFixed(digits)}`)].join("<br>"));
    }
    const look = (fillcolor) => ({ fillcolor, line: { color: "#7b889b", width: 1 } });
    return [{ ...trace, type: "candlestick", hoverinfo: "text", showlegend: false, increasing: look("#fff"), decreasing: look("#7b889b") }, merged];
  }

  // At the changes of year, month, day, hour or minute: the coarsest of which there are several in view.
  ticks() {
    const { time } = this.market, step = Math.ceil(this.length / MOST_CANDLES), apart = this.length * 100 / this.box.clientWidth;
    const bars = Array.from({ length: Math.ceil(this.length / step) }, (_, place) => this.first + place * step);
    const stamps = bars.map((bar) => stamp(time[bar]));
    const changes = (letters) => bars.filter((_, place) => place && !stamps[place].startsWith(stamps[place - 1].slice(0, letters)));
    const letters = [4, 7, 10, 13].find((each) => changes(each).length >= 3) ?? 16, tickvals = [];
    for (const bar of changes(letters)) if (!(bar - tickvals.at(-1) < apart)) tickvals.push(bar);
    return { tickangle: 0, tickvals, ticktext: tickvals.map((bar) => letters > 10 ? stamp(time[bar]).slice(5) : stamp(time[bar]).slice(0, letters)) };
  }

  levelLines(since, until) {
    return this.market.levels.map(({ kind, from, to, price }) => {
      const { name, color } = LEVELS[kind], x = [], y = [];
      for (let row = 0; row < price.length; row++) {
        if (to[row] < since || from[row] >= until) continue;
        x.push(this.place(from[row]) - 0.5, this.place(to[row]) + 0.5, null);
        y.push(price[row], price[row], null);
      }
      return { name, x, y, mode: "lines", hoverinfo: "y+name", line: { color, width: 1.2, dash: "2px,2px" } };
    });
  }

  tradeMarks(trades) {
    const { digits } = this.market;
    const strokes = (name, some, color) => ({
      name, mode: "lines", hoverinfo: "skip", line: { color, width: 2 },
      x: some.flatMap((trade) => [this.place(trade.entry_time), this.place(trade.exit_time), null]),
      y: some.flatMap((trade) => [trade.entry_price, trade.exit_price, null]),
    });
    const points = (name, some, end, marker, words) => ({
      name, mode: "markers", hoverinfo: "text", marker: { ...marker, line: { color: "#fff", width: 1 } },
      x: some.map((trade) => this.place(trade[end + "_time"])),
      y: some.map((trade) => trade[end + "_price"]),
      text: some.map((trade) => words(trade).filter(Boolean).map((line) => literal(shortened(line))).join("<br>")),
    });
    // At a reversal, an exit would lie on the next entry and take its place under the pointer. So the entry tells of both.
    const exits = new Map(trades.map((trade) => [trade.exit_time, trade]));
    const reversed = new Map(trades.map((trade) => [trade, exits.get(trade.entry_time)]).filter(([trade, before]) => before && before !== trade));
    const hidden = new Set(reversed.values());
    const entry = (trade) => [
      `${nameOf(trade)}: ${trade.side} ${trade.lots} at ${trade.entry_price.toFixed(digits)}`, trade.entry_reason, `It ends at ${amount(trade.net)}`,
      reversed.has(trade) && `The ${reversed.get(trade).side} before it closes here`,
    ];
    const exit = (trade) => [`${nameOf(trade)}: closed by ${trade.cause} at ${trade.exit_price.toFixed(digits)}`, trade.exit_reason, `Net ${amount(trade.net)}`];
    return [
      strokes("win", trades.filter((trade) => trade.net > 0), GAIN),
      strokes("loss", trades.filter((trade) => trade.net <= 0), LOSS),
      points("exit", trades.filter((trade) => !hidden.has(trade)), "exit", { symbol: "circle", color: INK, size: 8 }, exit),
      points("long", trades.filter((trade) => trade.side === "long"), "entry", { symbol: "triangle-up", color: OWN, size: 12 }, entry),
      points("short", trades.filter((trade) => trade.side === "short"), "entry", { symbol: "triangle-down", color: AMBER, size: 12 }, entry),
    ];
  }

  band() {
    if (!this.chosen || this.chosen.exit_time < this.market.time[0]) return [];
    const x0 = this.place(this.chosen.entry_time) - 0.5, x1 = this.place(this.chosen.exit_time) + 0.5;
    return [{ name: "chosen", type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: "#ffe9a866", line: { width: 0 } }];
  }
}

const nameOf = (trade) => trade.number ? `Trade ${trade.number}` : "Trade";
const shortened = (text) => text.length > 60 ? text.slice(0, 59) + "…" : text;
const levelsOf = (trade) => [["entry", trade.entry_price], ["stop", trade.stop], ["target", trade.target]]
  .filter(([, price]) => price).map(([kind, price]) => ({ kind, label: kind, price }));
const levelShape = ({ kind, price }) => ({
  type: "line", xref: "paper", x0: 0, x1: 1, y0: price, y1: price, line: { color: LEVELS[kind].color, width: 1, dash: "6px,3px" },
});
// Every other label goes further right, since a stop at break-even lies on the entry.
const levelLabel = ({ kind, label, price }, place, digits) => ({
  text: literal(`${label} ${price.toFixed(digits)}`), xref: "paper", x: 0, xanchor: "left", xshift: place % 2 * 120, y: price,
  showarrow: false, bgcolor: LEVELS[kind].color, font: { color: "#fff" }, borderpad: 2,
});

function story(trade, digits) {
  const because = (reason) => reason ? ` (${reason})` : "", level = (name) => trade[name] ? `, ${name} ${trade[name].toFixed(digits)}` : "";
  return `${nameOf(trade)}: ${trade.side} ${trade.lots} at ${trade.entry_price.toFixed(digits)} on ${stamp(trade.entry_time)}` +
    `${because(trade.entry_reason)}${level("stop")}${level("target")}. Closed by ${trade.cause} at ${trade.exit_price.toFixed(digits)}` +
    ` on ${stamp(trade.exit_time)}${because(trade.exit_reason)}. Net ${amount(trade.net)}.`;
}

// Labelled levels are always in sight. Other marks widen the range only if they are near, or they would squash the candles.
function heights({ high, low }, labelled, marks) {
  const top = Math.max(...high), bottom = Math.min(...low), span = top - bottom || Math.abs(top) / 1000;
  const near = marks.flatMap((trace) => trace.y).filter((price) => price !== null && Math.abs(price - (top + bottom) / 2) < span);
  const prices = [top, bottom, ...near, ...labelled.map((level) => level.price)];
  const highest = Math.max(...prices), lowest = Math.min(...prices), margin = Math.max(highest - lowest, span) / 20;
  return [lowest - margin, highest + margin];
}
