// Keeps the page up to date. The panels come first, and the charts once their library has loaded.
"use strict";
const [BEAT, CHARTS_BEAT, RUNS_BEAT] = [1000, 250, 5000];
const plotly = new Promise((onload, onerror) => add(document.head, "script", { src: "/static/plotly.js", onload, onerror }));
const chart = new PriceChart();
const list = new TradeList({ order: "exit_time", descending: true, digits: (symbol) => latest.digits[symbol], onChoice: showTrade });
let latest = null, heardAt = null, drawnEdition = "";

async function refreshPanels() {
  try {
    latest = await ask("now");
  } catch (error) {
    const since = heardAt ? ` What you see is from ${heardAt.toLocaleTimeString()}.` : "";
    $("#cut-off").textContent = error.status ? error.message + since : `The dashboard does not answer.${since} The bot may well be running.`;
    document.title = `${error.status === LOCKED ? "Locked" : "No answer"} · MT5 learning bot`;
    return;
  }
  if (!heardAt) {
    setTimeout(() => repeat(refreshCharts, CHARTS_BEAT));
    setTimeout(() => repeat(refreshRuns, RUNS_BEAT));
  }
  heardAt = new Date();
  $("#cut-off").textContent = "";
  $("main").hidden = false;
  $("#journal").hidden = !latest.edition;
  show(latest.panels);
  document.title = [$("#verdict")?.textContent, "MT5 learning bot"].filter(Boolean).join(" · ");
  for (const symbol in latest.digits) {
    if (!$$("#symbol option").some((option) => option.value === symbol)) add($("#symbol"), "option", { value: symbol, textContent: symbol });
  }
}

async function refreshCharts() {
  if (!latest.edition || isDragging()) return;
  const edition = latest.edition + JSON.stringify(latest.levels);
  if (edition === drawnEdition) return;
  const [past, market] = await Promise.all([ask("history"), fetchMarket(), plotly]);
  if (isDragging()) return;
  chart.trades = unpackTrades(past.trades);
  list.fill(chart.trades);
  drawMarket(market);
  drawEquity(past.equity);
  drawnEdition = edition;
}

const isDragging = () => $(".dragcover");
const fetchMarket = async () => $("#symbol").value && unpackMarket(await ask("chart", { symbol: $("#symbol").value }));

function drawMarket(market) {
  if (market && market.symbol !== $("#symbol").value) return;
  const empty = !market?.time?.length;
  $("#price").hidden = empty;
  for (const button of $("#symbol").parentNode.querySelectorAll("button")) button.hidden = empty;
  if (empty) return void ($("#price-note").textContent = "no bars yet");
  chart.standing = latest.levels.filter((level) => level.symbol === market.symbol);
  if (chart.market?.symbol === market.symbol) chart.renew(market);
  else chart.open(market);
}

async function showSymbol(symbol) {
  $("#symbol").value = symbol;
  const [market] = await Promise.all([fetchMarket(), plotly]);
  chart.market = null;
  drawMarket(market);
  $("#price").parentNode.scrollIntoView({ block: "nearest" });
}

async function showTrade(trade) {
  await showSymbol(trade.symbol);
  if (chart.market?.symbol === trade.symbol) chart.choose(trade);
}

// The panels tell when the server is out of reach. The others just try again, and rest while out of sight.
async function repeat(refresh, pause) {
  for (;;) {
    if (!document.hidden || refresh === refreshPanels) await refresh().catch(console.error);
    await new Promise((done) => setTimeout(done, pause));
  }
}

$("#symbol").onchange = () => showSymbol($("#symbol").value);
addEventListener("click", ({ target: { dataset } }) => dataset.chart && showSymbol(dataset.chart));
repeat(refreshPanels, BEAT);
