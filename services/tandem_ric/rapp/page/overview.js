// Every cell of a node as one square. It is a canvas, since there may be ten thousand.

import { $, colour } from "./dom.js";
import { count } from "./numbers.js";

const FULL_LOAD = 1.5;
const canvas = $("map");
let grid = { cells: [], side: 1, columns: 1 };

function cellAt({ offsetX, offsetY }) {
  const { cells, side, columns } = grid;
  const column = Math.floor(offsetX / side);
  return column < columns ? cells[Math.floor(offsetY / side) * columns + column] : undefined;
}

export function onCellChosen(choose) {
  canvas.addEventListener("click", (event) => cellAt(event) === undefined || choose(cellAt(event)));
  canvas.addEventListener("mousemove", (event) => {
    canvas.title = cellAt(event) === undefined ? "" : `Cell ${cellAt(event)}`;
  });
}

function layOut(cells) {
  const width = canvas.clientWidth;
  const side = Math.max(8, Math.min(32, Math.floor(Math.sqrt((width * 200) / cells.length))));
  const columns = Math.floor(width / side);
  grid = { cells, side, columns };
  canvas.width = width * devicePixelRatio;
  canvas.height = Math.ceil(cells.length / columns) * side * devicePixelRatio;
}

export function showOverview({ cells, load, behind, unknown, guarded }, chosen, way) {
  $("overview").hidden = cells.length === 1;
  if (cells.length === 1) return;
  const total = (flags) => flags.filter(Boolean).length.toLocaleString("en");
  const gaps = [
    [load.map((both) => both[way] === null), "Load"],
    [unknown, "An SLA's fulfilment"],
  ]
    .filter(([flags]) => flags.includes(true))
    .map(([flags, what]) => ` ${what} is unknown in ${total(flags)}.`);
  $("overview-summary").textContent =
    `Of ${count(cells.length, "cell")}, ${total(load.map((both) => both[way] > 1))} overloaded, ` +
    `${total(behind)} behind on an SLA and ${total(guarded)} under guard.${gaps.join("")}`;

  layOut(cells);
  const { side, columns } = grid;
  const [idle, busy, bad, ink, paper] = ["line", "series-0", "bad", "text", "card"].map(colour);
  const muted = colour("muted");
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const paint = (style, trace, alpha = 1) => {
    Object.assign(context, { fillStyle: style, globalAlpha: alpha }).beginPath();
    trace();
    context.fill();
  };
  cells.forEach((cell, index) => {
    const [x, y] = [(index % columns) * side, Math.floor(index / columns) * side];
    const square = (inset) => () =>
      context.roundRect(x + inset, y + inset, side - 2 * inset, side - 2 * inset, 2);
    const dot = (radius) => () => context.arc(x + side / 2, y + side / 2, radius, 0, 2 * Math.PI);
    const corner = () => {
      context.moveTo(x + 1, y + 1);
      context.lineTo(x + 1 + side / 2.5, y + 1);
      context.lineTo(x + 1, y + 1 + side / 2.5);
    };
    const inset = cell === chosen ? 3 : 1;
    if (cell === chosen) paint(ink, square(0));
    paint(idle, square(inset));
    if (load[index][way] === null) paint(paper, square(inset + 1));
    else paint(busy, square(inset), Math.min(load[index][way] / FULL_LOAD, 1));
    if (guarded[index]) paint(ink, corner);
    if (behind[index]) {
      paint(paper, dot(side / 6 + 1));
      paint(bad, dot(side / 6));
    } else if (unknown[index]) {
      paint(muted, dot(side / 6 + 1));
      paint(paper, dot(side / 9));
    }
  });
}
