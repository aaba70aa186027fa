// The saved runs, and the comparison of two.
"use strict";
const ticked = () => $$("#runs :checked").map((box) => box.value).reverse();

async function refreshRuns() {
  const before = ticked();
  show(await ask("runs"));
  for (const box of $$("#runs input")) box.checked = before.includes(box.value);
  noteTicks();
}

function noteTicks() {
  $("#compare").ariaDisabled = ticked().length !== 2;
}

async function compare() {
  const [first, second, third] = ticked();
  if (!second || third) $("#comparison").textContent = "Tick exactly two runs.";
  else await ask("comparison", { first, second }).then(show, (error) => $("#comparison").textContent = error.message);
  $("#comparison").focus();
}

$("#runs").onchange = noteTicks;
$("#compare").onclick = compare;
