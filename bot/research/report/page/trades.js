// The table of trades, page by page. Its frame is in trades.html.
"use strict";
const PAGE = 15;

// The trades come column by column, and each reason comes once.
function unpackTrades({ columns, reasons }) {
  return columns.net.map((_, row) => {
    const trade = {};
    for (const name in columns) trade[name] = name.endsWith("_reason") ? reasons[columns[name][row]] : columns[name][row];
    return trade;
  });
}

class TradeList {
  trades = [];
  first = 0;
  chosen = null;

  // `digits` gives the decimals of a symbol's prices.
  constructor({ order, descending, digits, onChoice }) {
    Object.assign(this, { order, descending, onChoice });
    const price = (value, trade) => value ? value.toFixed(digits(trade.symbol) ?? 5) : "-";
    this.allColumns = [
      ["number", "#"], ["entry_time", "Entry", stamp], ["symbol", "Symbol"], ["side", "Side"], ["net", "Net", amount], ["lots", "Lots"],
      ["entry_price", "Entry price", price], ["stop", "Stop", price], ["target", "Target", price], ["exit_time", "Exit", stamp],
      ["exit_price", "Exit price", price], ["cause", "Closed by"], ["costs", "Costs", amount], ["entry_reason", "Why it was opened"],
    ];
    $("#previous").onclick = () => this.turnTo(this.first - PAGE);
    $("#next").onclick = () => this.turnTo(this.first + PAGE);
  }

  fill(trades) {
    this.trades = [...trades];
    this.columns = this.allColumns.filter(([key]) => !["number", "target"].includes(key) || trades.some((trade) => trade[key]));
    this.sort();
  }

  sort() {
    const key = this.order, sign = this.descending ? -1 : 1;
    this.trades.sort((a, b) => sign * ((a[key] > b[key]) - (a[key] < b[key])));
    this.draw();
  }

  sortBy(key) {
    this.descending = key === this.order && !this.descending;
    this.order = key;
    this.first = 0;
    this.sort();
  }

  turnTo(first) {
    if (first < 0 || first >= this.trades.length) return;
    this.first = first;
    this.draw();
  }

  choose(trade) {
    this.chosen = keyOf(trade);
    this.draw();
    this.onChoice(trade);
  }

  draw() {
    const { trades, first } = this, focused = document.activeElement.closest("#list button")?.name;
    $("#list thead tr").replaceChildren();
    $("#list tbody").replaceChildren();
    for (const [key, label] of trades.length ? this.columns : []) {
      const heading = add($("#list thead tr"), "th", { scope: "col", className: key });
      if (key === this.order) heading.ariaSort = this.descending ? "descending" : "ascending";
      add(heading, "button", { name: key, textContent: label, onclick: () => this.sortBy(key) });
    }
    for (const trade of trades.slice(first, first + PAGE)) this.addRow(trade);
    $("#page").textContent = trades.length ? `${first + 1} to ${Math.min(first + PAGE, trades.length)} of ${count(trades.length)}` : "none";
    // A button that is really disabled would drop the keyboard's focus.
    $("#previous").ariaDisabled = first === 0;
    $("#next").ariaDisabled = first + PAGE >= trades.length;
    $$("#list button").find((button) => button.name === focused)?.focus({ preventScroll: true });
    markWideTables();
  }

  addRow(trade) {
    const row = add($("#list tbody"), "tr", { onclick: () => this.choose(trade) });
    if (keyOf(trade) === this.chosen) row.ariaCurrent = true;
    this.columns.forEach(([key, , spell = String], place) => {
      const cell = add(row, "td", { className: key }), textContent = spell(trade[key], trade);
      if (place) cell.textContent = textContent;
      else add(cell, "button", { name: keyOf(trade), textContent, title: "Show on the chart" });
      if (key === "net") cell.classList.add("own", trade.net > 0 ? "gain" : "loss");
    });
  }
}

const keyOf = (trade) => [trade.symbol, trade.entry_time, trade.exit_time, trade.entry_price].join();
