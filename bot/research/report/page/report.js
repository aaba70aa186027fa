"use strict";
const data = JSON.parse($("#charts").textContent);
const markets = data.candles.map(unpackMarket).filter(({ time }) => time.length);
const trades = unpackTrades(data.trades);
const chart = new PriceChart();

function drawCurves() {
  const colorway = [OWN, "#e09b1a", GAIN, "#a678d1", LOSS];
  $$("#curves .chart").forEach((box, place) => {
    const traces = data.curves[place].map(({ name, x, y }) => ({ name: literal(name), x: unpack(x), y: unpack(y), line: { width: 1.4 }, marker: { size: 4 } }));
    Plotly.newPlot(box, traces, layout({ colorway, xaxis: axis(), yaxis: axis() }), OPTIONS);
  });
}

function drawHours() {
  const { hours } = data;
  Plotly.newPlot("hours", [{
    type: "bar", x: hours.map((hour) => hour.name), y: hours.map((hour) => hour.net), hoverinfo: "text",
    marker: { color: hours.map((hour) => hour.net > 0 ? GAIN : LOSS) },
    hovertext: hours.map((hour) => `${hour.name}:00, ${count(hour.trades)} trades, ${Math.round(100 * hour.win_rate)}% won, net ${amount(hour.net)}`),
  }], layout({
    margin: { l: 4, r: 4, t: 6, b: 10 }, dragmode: false, hovermode: "x",
    xaxis: axis({ type: "linear", range: [-0.6, 23.6], dtick: 2, fixedrange: true }), yaxis: axis({ fixedrange: true, tickformat: ",~f" }),
  }), OPTIONS);
}

function drawChances({ percent, outcome, by_luck, low, high }) {
  const x = percent.map((each) => `${each}%`), above = high.map((top, place) => top - outcome[place]);
  const interval = { array: above, arrayminus: low.map((bottom, place) => outcome[place] - bottom), color: INK, thickness: 1.2 };
  Plotly.newPlot("chances", [
    { name: "this trading", type: "bar", x, y: outcome, marker: { color: "#6f96ec" }, error_y: interval },
    { name: "with no edge", type: "bar", x, y: by_luck, marker: { color: "#c5cdd9" } },
  ], layout({
    dragmode: false,
    xaxis: axis({ type: "category", fixedrange: true, ...titled("Risk per trade") }),
    yaxis: axis({ range: [0, 1.02], tickformat: ".0%", fixedrange: true, ...titled("Chance of passing") }),
  }), OPTIONS);
}

function showSymbol() {
  const market = markets[$("#symbol").selectedIndex];
  chart.open(market, trades.findLast((trade) => trade.symbol === market.symbol)?.exit_time);
}

function showTrade(trade) {
  const place = markets.findIndex((market) => market.symbol === trade.symbol);
  if (place < 0) return;
  $("#symbol").selectedIndex = place;
  chart.market = markets[place];
  chart.choose(trade);
}

drawEquity(data.equity, data.folds.slice(1));
drawCurves();
if (data.chances) drawChances(data.chances);
if (trades.length) drawHours();
if (markets.length) {
  for (const { symbol } of markets) add($("#symbol"), "option", { textContent: symbol });
  $("#symbol").hidden = markets.length < 2;
  chart.trades = trades;
  $("#symbol").onchange = showSymbol;
  showSymbol();
} else $("#price").parentNode.hidden = true;
const digits = (symbol) => markets.find((market) => market.symbol === symbol)?.digits;
new TradeList({ order: "number", descending: false, digits, onChoice: showTrade }).fill(trades);
