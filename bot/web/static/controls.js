// Pause, resume and flatten: the question, and then what really came of it.
"use strict";
const MEANINGS = {
  pause: "No position is opened, and resting orders are withdrawn. Exits, stops and loss limits still act.",
  resume: "The bot may open positions again.",
  flatten: "The bot's positions are closed at the market, and it stays paused. Your manual trades are left alone.",
};
const LIFTS_A_HALT = " A halt is lifted too, and its limit then counts anew from the present equity.";
let asked = null;

function question(control, symbol) {
  const action = `${control[0].toUpperCase()}${control.slice(1)} ${symbol || "all symbols"}`;
  asked = { control, symbol };
  $("#question").textContent = action + "?";
  $("#meaning").textContent = MEANINGS[control] + (control === "resume" && !symbol ? LIFTS_A_HALT : "");
  $("#how-long").hidden = control !== "pause";
  $("#length").value = "";
  Object.assign($("#outcome"), { textContent: "", className: "" });
  Object.assign($("#confirm"), { textContent: action, className: control, hidden: false });
  $("#leave").textContent = "Cancel";
  $("dialog").showModal();
}

async function carryOut() {
  const order = asked;
  $("#confirm").hidden = $("#how-long").hidden = true;
  $("#leave").textContent = "Close";
  $("#leave").focus();
  $("#outcome").textContent = "Waiting for the bot…";
  const { done, text } = await ask(`controls/${order.control}`, { symbol: order.symbol, length: $("#length").value }, { method: "POST" })
    .catch((error) => ({ done: false, text: error.status ? error.message : "The dashboard did not answer, so the outcome is unknown. Look at the terminal." }));
  if (asked !== order) return done || alert(text);
  Object.assign($("#outcome"), { textContent: text, className: done ? "gain" : "loss" });
  // Whoever has closed the question while waiting must still learn the outcome.
  if (!$("dialog").open) $("dialog").showModal();
}

addEventListener("click", ({ target: { dataset } }) => dataset.control && question(dataset.control, dataset.symbol));
$("#confirm").onclick = carryOut;
$("#leave").onclick = () => $("dialog").close();
