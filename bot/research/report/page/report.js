"use strict";
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#charts").textContent);
const [GAIN, LOSS, OWN, SOFT, LINE] = ["#0b8a5f", "#d23c4b", "#2459d6", "#5d6b7e", "#edf0f4"];
const DAY = 86400000, MOST_CANDLES = 400, MOST_MARKED = 300, PAGE = 15;
const OPTIONS = { responsive: true, displayModeBar: false };

const unpack = (text) => new Float64Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
// Plotly would show a number of milliseconds in the reader's time zone, but leaves text as it is.
const stamp = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");
const amount = (value) => value.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
const axis = (more) => ({ gridcolor: LINE, zeroline: false, automargin: true, ...more });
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
    return [line(equity, style), line(fall, { ...style, ...area, yaxis: "y2", showlegend: false, hovertemplate: "%{y} below peak" })];
  });
  const divider = { type: "line", yref: "paper", y0: 0, y1: 1, line: { color: "#b9c2cf", width: 1, dash: "dot" } };
  Plotly.newPlot("equity", lines, layout({
    hovermode: "x unified",
    xaxis: axis({ type: "date", anchor: "y2", showgrid: false }),
    yaxis: axis({ domain: [0.3, 1], tickformat: ",~f", hoverformat: ",.2f" }),
    yaxis2: axis({ domain: [0, 0.24], tickformat: ",~f", hoverformat: ",.2f", nticks: 4 }),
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
    Plotly.newPlot(boxes[place], traces, layout({ colorway: colours, xaxis: axis(), yaxis: axis({ exponentformat: "e" }) }), OPTIONS);
  });
}

const markets = data.candles.map((market) => {
  for (const column of ["time", "open", "high", "low", "close"]) market[column] = unpack(market[column]);
  return market;
});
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

function drawPrice(from, to) {
  const { symbol, time, digits, width } = market();
  const [bars, merged] = candles(market(), from, to);
  const shown = trades.filter((trade) => trade.symbol === symbol && trade.exit_time >= from && trade.entry_time <= to);
  const crowded = shown.length > MOST_MARKED, each = merged * width;
  $("#price-note").textContent = (each > 1 ? `${each} bars a candle; ` : "") +
    (crowded ? `drag to zoom in and see these ${shown.length.toLocaleString("en-US")} trades` : "drag to zoom");
  const shut = merged === 1 && !time.some((each) => new Date(each).getUTCDay() % 6 === 0);
  return Plotly.react("price", [bars, ...marks(crowded ? [] : shown)], layout({
    xaxis: axis({ type: "date", range: [stamp(from), stamp(to)], rangeslider: { visible: false }, showgrid: false, rangebreaks: shut ? [{ bounds: ["sat", "mon"] }] : [] }),
    yaxis: axis({ fixedrange: true, tickformat: `.${digits}f` }),
  }), { ...OPTIONS, doubleClick: false });
}

function showLast(days) {
  const { time } = market(), last = time.at(-1), step = last - (time.at(-2) ?? last - 60000);
  return drawPrice(Math.max(last - days * DAY, time[0]) - step, last + step);
}

function showTrade(trade) {
  $("#symbol").selectedIndex = markets.findIndex((each) => each.symbol === trade.symbol);
  const time = market()?.time ?? [];
  if (!time.length) return;
  const near = (moment, bars) => time[Math.min(Math.max(time.findLastIndex((each) => each <= moment) + bars, 0), time.length - 1)];
  drawPrice(near(trade.entry_time, -40), near(trade.exit_time, 40));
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
  $("#page").textContent = trades.length ? `${first + 1} to ${Math.min(first + PAGE, trades.length)} of ${trades.length.toLocaleString("en-US")}` : "none";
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
if (markets.length && markets.every(({ time }) => time.length)) {
  showLast(7);
  $("#symbol").onchange = () => showLast(7);
  for (const button of document.querySelectorAll("[data-days]")) button.onclick = () => showLast(button.dataset.days);
  $("#price").on("plotly_relayout", (change) => {
    const range = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
    if (range.some(Boolean)) drawPrice(...$("#price").layout.xaxis.range.map((text) => Date.parse(text.slice(0, 16).replace(" ", "T") + (text.length === 13 ? ":00Z" : text.length > 13 ? "Z" : ""))));
  });
} else $("#price").parentNode.hidden = true;
