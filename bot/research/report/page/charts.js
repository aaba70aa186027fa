// What the charts of the report and the dashboard have in common, and the equity chart.
"use strict";
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const [GAIN, LOSS, OWN, AMBER, INK, SOFT, LINE] = ["#087a53", "#c62f3f", "#2459d6", "#c27d00", "#16202e", "#566477", "#edf0f4"];
const DAY = 86400000, PAPER_WIDTH = 640;
const OPTIONS = { responsive: true, displayModeBar: false, showTips: false };
// Under a finger, a drag must scroll the page. The buttons zoom there.
const BY_FINGER = matchMedia("(pointer: coarse)").matches;

function unpack(text) {
  const letters = atob(text);
  return new Float64Array(new Uint8Array(letters.length).map((_, place) => letters.charCodeAt(place)).buffer);
}

// Plotly would show a number of milliseconds in the reader's time zone, but leaves text as it is.
const stamp = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");
const count = (number) => number.toLocaleString("en-US");
const amount = (value) => value.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
// Plotly reads tags in every text that it is given.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
const axis = (more) => ({ gridcolor: LINE, zeroline: false, automargin: true, ticklabelstandoff: 6, fixedrange: BY_FINGER, ...more });
const titled = (text) => ({ title: { text, standoff: 10, font: { size: 11 } } });
const layout = (more) => ({
  font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: SOFT },
  margin: { l: 4, r: 10, t: 28, b: 10 },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
  dragmode: BY_FINGER ? false : "zoom",
  hoverlabel: { align: "left" },
  ...more,
});

// The first run is the strategy's. `borders` are the times at which a fold begins.
function drawEquity(runs, borders = []) {
  const colours = [OWN, "#9aa6b6", "#e09b1a", "#a678d1"];
  const line = ([x, y], more) => ({ x: Array.from(unpack(x), stamp), y: unpack(y), mode: "lines", ...more });
  const lines = runs.flatMap(({ name, equity, fall }, place) => {
    const look = { color: colours[place % 4], width: place ? 1.1 : 2 };
    const style = { name: literal(name), legendgroup: String(place), zorder: place ? 0 : 1, line: look };
    const area = place ? {} : { fill: "tozeroy", fillcolor: OWN + "30", line: { color: OWN, width: 1 } };
    return [line(equity, style), line(fall, { ...style, ...area, yaxis: "y2", showlegend: false, hoverinfo: place ? "skip" : "y" })];
  });
  const divider = { type: "line", yref: "paper", y0: 0, y1: 1, line: { color: "#b9c2cf", width: 1, dash: "dot" } };
  const money = { tickformat: ",~f", hoverformat: ",.2f" };
  Plotly.react("equity", lines, layout({
    uirevision: "the reader's zoom outlasts new data",
    showlegend: runs.length > 1,
    hovermode: "x unified",
    xaxis: axis({ type: "date", anchor: "y2", showgrid: false }),
    yaxis: axis({ domain: [0.3, 1], ...money, ...titled("Equity") }),
    yaxis2: axis({ domain: [0, 0.24], nticks: 4, ...money, ...titled("Drawdown") }),
    shapes: borders.map((time) => ({ ...divider, x0: time, x1: time })),
  }), OPTIONS);
}

// A table that is wider than its box says so, and the arrow keys can scroll it.
function markWideTables() {
  for (const box of $$(".scroll")) {
    const wide = box.scrollWidth > box.clientWidth + 1;
    box.parentNode.classList.toggle("wide", wide);
    if (wide) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
  }
}

function fitCharts(width) {
  for (const chart of $$(".js-plotly-plot")) Plotly.relayout(chart, { width, autosize: !width });
}

addEventListener("resize", markWideTables);
addEventListener("toggle", markWideTables, true);
addEventListener("beforeprint", () => fitCharts(PAPER_WIDTH));
addEventListener("afterprint", () => fitCharts(null));
