"use strict";
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#charts").textContent);
const [GAIN, LOSS, OWN, SOFT, LINE] = ["#0b8a5f", "#d23c4b", "#2459d6", "#5d6b7e", "#edf0f4"];
const DAY = 86400000, MOST_CANDLES = 600, MOST_MARKED = 300, PAGE = 15;
const OPTIONS = { responsive: true, displayModeBar: false };

const unpack = (text) => new Float64Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
// Plotly would show a number of milliseconds in the reader's time zone, but leaves text as it is.
const stamp = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");
const unstamp = (text) => Date.parse(`${text} 00:00`.slice(0, 16).replace(" ", "T") + "Z");
const count = (number) => number.toLocaleString("en-US");
const amount = (value) => value.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
const axis = (more) => ({ gridcolor: LINE, zeroline: false, automargin: true, ticklabelstandoff: 6, ...more });
const layout = (more) => ({
  font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: SOFT },
  margin: { l: 10, r: 10, t: 28, b: 10 },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
  ...more,
});

function drawEquity() {
  const colours = [OWN, "#9aa6b6", "#e09b1a", "#a678d1"];
  const line = ([x, y], more) => ({ x: Array.from(unpack(x), stamp), y: unpack(y), mode: "lines", ...more });
  const lines = data.equity.flatMap(({ name, equity, fall }, place) => {
    const style = { name, legendgroup: name, zorder: place ? 0 : 1, line: { color: colours[place % 4], width: place ? 1.1 : 2 } };
    const area = place ? {} : { fill: "tozeroy", fillcolor: OWN + "30", line: { color: OWN, width: 1 } };
    return [line(equity, style), line(fall, { ...style, ...area, yaxis: "y2", showlegend: false, hoverinfo: place ? "skip" : "y" })];
  });
  const divider = { type: "line", yref: "paper", y0: 0, y1: 1, line: { color: "#b9c2cf", width: 1, dash: "dot" } };
  Plotly.newPlot("equity", lines, layout({
    hovermode: "x unified",
    xaxis: axis({ type: "date", anchor: "y2", showgrid: false }),
    yaxis: axis({ domain: [0.3, 1], tickformat: ",~f", hoverformat: ",.2f", title: { text: "Equity", standoff: 14, font: { size: 11 } } }),
    yaxis2: axis({ domain: [0, 0.24], tickformat: ",~f", hoverformat: ",.2f", nticks: 4, title: { text: "Drawdown", standoff: 14, font: { size: 11 } } }),
    shapes: data.folds.slice(1).map((time) => ({ ...divider, x0: time, x1: time })),
  }), OPTIONS);
}

function drawCurves() {
  const colours = [OWN, "#e09b1a", GAIN, "#a678d1", LOSS];
  const boxes = data.curves.map(([name]) => {
    const box = add($("#curves"), "div");
    add(box, "h3", { textContent: name });
    return add(box, "div", { className: "chart" });
  });
  data.curves.forEach(([, lines], place) => {
    const traces = lines.map(({ name, x, y }) => ({ name, x: unpack(x), y: unpack(y), line: { width: 1.4 }, marker: { size: 4 } }));
    Plotly.newPlot(boxes[place], traces, layout({ colorway: colours, xaxis: axis(), yaxis: axis() }), OPTIONS);
  });
}

const markets = data.candles.map((market) => {
  for (const column of ["time", "open", "high", "low", "close"]) market[column] = unpack(market[column]);
  return market;
}).filter(({ time }) => time.length);
const trades = data.trades.net.map((_, row) => {
  const trade = { number: row + 1 };
  for (const column in data.trades) trade[column] = data.trades[column][row];
  return trade;
});
const market = () => markets[$("#symbol").selectedIndex];

// Only the visible bars are drawn, merged into at most MOST_CANDLES, so ten years are as quick as a week.
function candles({ time, open, high, low, close }, from, to) {
  const first = Math.max(time.findLastIndex((each) => each <= from), 0), end = time.findLastIndex((each) => each <= to) + 1;
  const width = Math.max(Math.ceil((end - first) / MOST_CANDLES), 1), trace = { x: [], open: [], high: [], low: [], close: [] };
  for (let bar = first; bar < end; bar += width) {
    const next = Math.min(bar + width, end);
    trace.x.push(stamp(time[bar]));
    trace.open.push(open[bar]);
    trace.high.push(Math.max(...high.subarray(bar, next)));
    trace.low.push(Math.min(...low.subarray(bar, next)));
    trace.close.push(close[next - 1]);
  }
  const look = (fillcolor) => ({ fillcolor, line: { color: "#7b889b", width: 1 } });
  return [{ ...trace, type: "candlestick", name: "", showlegend: false, increasing: look("#fff"), decreasing: look("#7b889b") }, width];
}

function marks(shown) {
  const points = (name, chosen, end, symbol, color, size) => ({
    name, mode: "markers", marker: { symbol, color, size, line: { color: "#fff", width: 1 } },
    x: chosen.map((trade) => stamp(trade[end + "_time"])),
    y: chosen.map((trade) => trade[end + "_price"]),
    text: chosen.map((trade) => `trade ${trade.number}, net ${amount(trade.net)}`),
  });
  const strokes = (name, chosen, from, to, line) => ({
    name, line, mode: "lines", hoverinfo: "skip",
    x: chosen.flatMap((trade) => [stamp(trade.entry_time), stamp(trade.exit_time), null]),
    y: chosen.flatMap((trade) => [trade[from], trade[to], null]),
  });
  return [
    strokes("win", shown.filter((trade) => trade.net > 0), "entry_price", "exit_price", { color: GAIN, width: 2 }),
    strokes("loss", shown.filter((trade) => trade.net <= 0), "entry_price", "exit_price", { color: LOSS, width: 2 }),
    strokes("stop", shown.filter((trade) => trade.stop), "stop", "stop", { color: LOSS, width: 1, dash: "2px,2px" }),
    points("exit", shown, "exit", "circle", "#16202e", 7),
    points("long", shown.filter((trade) => trade.side === "long"), "entry", "triangle-up", OWN, 12),
    points("short", shown.filter((trade) => trade.side === "short"), "entry", "triangle-down", "#e09b1a", 12),
  ];
}

// A trade that began far outside the view must not squash the candles, so only stops near them widen the range.
function heights({ high, low }, shown) {
  const top = Math.max(...high), bottom = Math.min(...low), span = top - bottom || top / 1000;
  const stops = shown.map((trade) => trade.stop).filter((stop) => stop > bottom - span / 2 && stop < top + span / 2);
  return [Math.min(bottom, ...stops) - span / 20, Math.max(top, ...stops) + span / 20];
}

let view = [];

function drawPrice(from, to) {
  const { symbol, time, digits, width } = market();
  const [bars, merged] = candles(market(), from, to);
  const within = trades.filter((trade) => trade.symbol === symbol && trade.exit_time >= from && trade.entry_time <= to);
  const shown = within.length > MOST_MARKED ? [] : within;
  $("#price-note").textContent = (merged * width > 1 ? `${merged * width} bars a candle; ` : "") +
    (shown === within ? "drag to zoom" : `drag to zoom in and see these ${count(within.length)} trades`);
  const weekendsShut = merged === 1 && !time.some((each) => new Date(each).getUTCDay() % 6 === 0);
  const rangebreaks = weekendsShut ? [{ bounds: ["sat", "mon"] }] : [];
  view = [from, to];
  Plotly.react("price", [bars, ...marks(shown)], layout({
    xaxis: axis({ type: "date", range: view.map(stamp), rangebreaks, rangeslider: { visible: false }, showgrid: false }),
    yaxis: axis({ range: heights(bars, shown), fixedrange: true, tickformat: `.${digits}f` }),
  }), { ...OPTIONS, doubleClick: false });
}

// The time of the bar so many after the one at this moment, as far as there are bars.
function near(moment, bars) {
  const { time } = market();
  return time[Math.min(Math.max(time.findLastIndex((each) => each <= moment) + bars, 0), time.length - 1)];
}

function showSpan(end, length) {
  const first = near(0, 0), last = near(Infinity, 0), margin = Math.max(near(first, 1) - first, 60000) / 2;
  const to = Math.min(Math.max(end, first + length), last);
  drawPrice(Math.max(to - length, first) - margin, to + 4 * margin);
}

function showLatest() {
  const exits = trades.filter((trade) => trade.symbol === market().symbol).map((trade) => trade.exit_time);
  const end = near(exits.length ? exits.reduce((a, b) => Math.max(a, b)) : Infinity, 10);
  showSpan(end, end - near(end, -140));
}

function showTrade(trade) {
  const place = markets.findIndex((each) => each.symbol === trade.symbol);
  if (place < 0) return;
  $("#symbol").selectedIndex = place;
  const end = near(trade.exit_time, 40);
  showSpan(end, end - near(trade.entry_time, -40));
  $("#price").scrollIntoView({ behavior: "smooth", block: "center" });
}

const price = (value, trade) => value ? value.toFixed(markets.find((each) => each.symbol === trade.symbol)?.digits ?? 5) : "-";
const COLUMNS = [
  ["number", "#"], ["symbol", "Symbol"], ["side", "Side"], ["lots", "Lots"], ["entry_time", "Entry", stamp], ["entry_price", "Price", price],
  ["stop", "Stop", price], ["exit_time", "Exit", stamp], ["exit_price", "Price", price], ["cause", "Closed by"], ["costs", "Costs", amount], ["net", "Net", amount],
];
let first = 0, order = "number";

function drawList(start) {
  first = start;
  $("#list tbody").replaceChildren();
  for (const trade of trades.slice(first, first + PAGE)) {
    const row = add($("#list tbody"), "tr", { onclick: () => showTrade(trade) });
    for (const [key, , spell = String] of COLUMNS) add(row, "td", { textContent: spell(trade[key], trade) });
    row.lastChild.className = trade.net > 0 ? "own gain" : "own loss";
  }
  $("#page").textContent = trades.length ? `${first + 1} to ${Math.min(first + PAGE, trades.length)} of ${count(trades.length)}` : "none";
  $("#previous").disabled = first === 0;
  $("#next").disabled = first + PAGE >= trades.length;
}

function sortBy(key) {
  if (key === order) trades.reverse();
  else trades.sort((a, b) => (a[key] > b[key]) - (a[key] < b[key]));
  order = key;
  drawList(0);
}

drawEquity();
drawCurves();
for (const [key, label] of COLUMNS) add($("#list thead tr"), "th", { textContent: label, onclick: () => sortBy(key) });
$("#previous").onclick = () => drawList(first - PAGE);
$("#next").onclick = () => drawList(first + PAGE);
drawList(0);
if (markets.length) {
  for (const { symbol } of markets) add($("#symbol"), "option", { textContent: symbol });
  showLatest();
  $("#symbol").onchange = showLatest;
  for (const button of document.querySelectorAll("[data-days]")) button.onclick = () => showSpan(view[1], button.dataset.days * DAY);
  $("#earlier").onclick = () => showSpan(near(view[0], 0), view[1] - view[0]);
  $("#later").onclick = () => showSpan(near(view[1], 1) + view[1] - view[0], view[1] - view[0]);
  $("#price").on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) drawPrice(...$("#price").layout.xaxis.range.map(unstamp));
  });
} else $("#price").parentNode.hidden = true;
