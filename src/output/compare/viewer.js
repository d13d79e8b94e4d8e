// Draws the renders from their codes, which viewer.rs describes.
const root = document.getElementById("viewer");
const settings = JSON.parse(root.dataset.settings);
const [width, height] = settings.size;
const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const stage = $("stage");

function make(tag, parent, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

async function unpack(base64) {
  const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = width * height;
  const [red, green, blue, variance, ess, classes] = [0, 1, 2, 3, 4, 5].map((index) => {
    const plane = new Uint16Array(count);
    for (let at = 0, low = 2 * index * count, code = 0; at < count; at++, low++) {
      plane[at] = code = (code + bytes[low] + 256 * bytes[low + count] - 128) & 0xffff;
    }
    return plane;
  });
  for (let at = 0; at < count; at++) {
    red[at] += green[at];
    blue[at] += green[at];
  }
  return { color: [red, green, blue], maps: [variance, ess], classes };
}

const renders = await Promise.all([...root.querySelectorAll("script")].map((data) => unpack(data.textContent)));
const tones = bytesOf(settings.tones);
const palettes = settings.maps.map((map) => bytesOf(map.colors));
const [WIPE, FLIP, TILED] = [0, 1, 2];
// `corner` is the top left of what is in view, and `divider` the wipe's place, as shares of the whole.
const state = {
  layer: 0, mode: renders.length > 1 ? WIPE : FLIP, exposure: 0, zoom: 1, corner: [0, 0], divider: 0.5,
  left: settings.winner === 0 ? 1 % renders.length : 0, right: settings.winner, flip: 0,
  pixel: [width >> 1, height >> 1],
};

const views = renders.map((render, index) => {
  const box = Object.assign(make("div", stage), { className: "view" });
  box.style.aspectRatio = width / height;
  const canvas = Object.assign(make("canvas", box), { width, height, role: "img", ariaLabel: settings.labels[index] });
  const cursor = make("i", box);
  make("span", box, settings.labels[index]);
  return { render, box, canvas, cursor, painted: null };
});
const divider = Object.assign(make("div", stage), { id: "divider" });

function paint(view) {
  const wanted = state.layer || `image ${state.exposure}`;
  if (view.painted === wanted) return;
  view.painted = wanted;
  const image = new ImageData(width, height);
  const pixels = image.data.fill(255);
  const shift = state.exposure * settings.steps;
  const exposed = tones.map((_, code) => code && tones[clamp(code + shift, 0, tones.length - 1)]);
  for (let axis = 0; axis < 3; axis++) {
    const codes = state.layer ? view.render.maps[state.layer - 1] : view.render.color[axis];
    const table = state.layer ? palettes[state.layer - 1].filter((_, at) => at % 3 === axis) : exposed;
    for (let at = 0; at < codes.length; at++) pixels[4 * at + axis] = table[codes[at]];
  }
  view.canvas.getContext("2d").putImageData(image, 0, 0);
}

function text(code) {
  if (code <= settings.marks.length) return code ? settings.marks[code - 1].split(":")[0] : "0";
  const value = 2 ** ((code - settings.one) / settings.steps);
  return value < 1e-3 || value >= 1e6 ? value.toExponential(2) : String(Number(value.toPrecision(3)));
}

function readOut() {
  const table = $("readout");
  const at = state.pixel[1] * width + state.pixel[0];
  const row = (tag, cells) => cells.forEach(function (cell) { make(tag, this, cell); }, make("tr", table));
  table.replaceChildren();
  const place = state.pixel.map((step) => step * settings.stride).join(",");
  row("th", [`Pixel ${place}`, ...settings.maps.map((map) => map.title), "Red, green, blue", "Tail"]);
  renders.forEach(({ color, maps, classes }, index) => {
    const rgb = color.map((plane) => text(plane[at])).join(", ");
    row("td", [settings.labels[index], ...maps.map((plane) => text(plane[at])), rgb, settings.classes[classes[at]]]);
  });
}

const percent = (share) => `${100 * share}%`;
const choices = [];

function update(change = {}) {
  Object.assign(state, change);
  const { mode, zoom, left, right } = state;
  const corner = (state.corner = state.corner.map((at) => clamp(at, 0, 1 - 1 / zoom)));
  views.forEach((view, index) => {
    view.box.hidden = mode === WIPE ? index !== left && index !== right : mode === FLIP && index !== state.flip;
    if (view.box.hidden) return;
    paint(view);
    const wiped = mode === WIPE && left !== right;
    view.box.classList.toggle("right", wiped && index === right);
    const cut = index === left ? `0 ${percent(1 - state.divider)} 0 0` : `0 0 0 ${percent(state.divider)}`;
    view.box.style.clipPath = wiped ? `inset(${cut})` : "";
    const place = (element, at, size) => {
      const [x, y] = at.map((share, axis) => percent((share - corner[axis]) * zoom));
      Object.assign(element.style, { left: x, top: y, width: percent(size[0] * zoom), height: percent(size[1] * zoom) });
    };
    place(view.canvas, [0, 0], [1, 1]);
    place(view.cursor, state.pixel.map((at, axis) => (at + 0.5) / settings.size[axis]), [1 / width, 1 / height]);
  });
  const columns = mode === TILED ? Math.ceil(Math.sqrt(views.length)) : 1;
  const rows = mode === TILED ? Math.ceil(views.length / columns) : 1;
  stage.style.setProperty("--columns", columns);
  stage.style.maxWidth = `max(16rem, ${(66 * width * columns) / (height * rows)}vh)`;
  stage.classList.toggle("tiled", mode === TILED);
  stage.classList.toggle("zoomed", zoom > 1);
  divider.style.left = percent(state.divider);
  $("wipe").value = 100 * state.divider;
  $("pair").hidden = divider.hidden = mode !== WIPE;
  $("flips").hidden = mode !== FLIP;
  $("exposure").disabled = state.layer !== 0;
  $("exposure").nextElementSibling.value = (state.exposure > 0 ? "+" : "") + state.exposure;
  root.querySelectorAll(".key").forEach((key, index) => (key.hidden = index !== state.layer - 1));
  for (const { button, key, index } of choices) button.setAttribute("aria-pressed", state[key] === index);
  readOut();
}

function offer(id, key, names) {
  names.forEach((name, index) => {
    const button = make("button", $(id), name);
    button.onclick = () => update({ [key]: index });
    choices.push({ button, key, index });
  });
}
offer("layers", "layer", ["Image", "Variance", "ESS"]);
offer("modes", "mode", ["Wipe", "Flip", "Side by side"]);
offer("flips", "flip", settings.labels);
for (const side of ["left", "right"]) {
  settings.labels.forEach((label) => make("option", $(side), label));
  $(side).selectedIndex = state[side];
  $(side).onchange = () => update({ [side]: $(side).selectedIndex });
}
$("wipe").oninput = () => update({ divider: $("wipe").value / 100 });
$("exposure").oninput = () => update({ exposure: Number($("exposure").value) });

// Zooms about a point of the picture, given as shares of the whole, which stays where it is on the screen.
function zoomBy(factor, about = state.pixel.map((at, axis) => (at + 0.5) / settings.size[axis])) {
  const zoom = clamp(state.zoom * factor, 1, Math.max(1, width / 8));
  update({ zoom, corner: about.map((at, axis) => at - ((at - state.corner[axis]) * state.zoom) / zoom) });
}
$("zoom-in").onclick = () => zoomBy(2);
$("zoom-out").onclick = () => zoomBy(0.5);
$("zoom-fit").onclick = () => zoomBy(0);

const boxAt = (event) => (event.target.closest(".view") ?? stage).getBoundingClientRect();
function pointAt(event) {
  const box = boxAt(event);
  const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  return shares.map((share, axis) => state.corner[axis] + share / state.zoom);
}

// The pointers that are down: one drags the picture or the divider, and two pinch.
const pointers = new Map();
function follow(event) {
  const last = pointers.get(event.pointerId);
  const box = boxAt(event);
  if (last) {
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    const reach = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY) + 1;
    const moved = [(event.clientX - last.clientX) / box.width, (event.clientY - last.clientY) / box.height];
    pointers.set(event.pointerId, event);
    if (other) return zoomBy(reach(event) / reach(last), pointAt(other));
    if (event.target === divider) return update({ divider: clamp((event.clientX - box.left) / box.width, 0, 1) });
    state.corner = state.corner.map((at, axis) => at - moved[axis] / state.zoom);
  }
  const pixel = pointAt(event).map((at, axis) => clamp(Math.floor(at * settings.size[axis]), 0, settings.size[axis] - 1));
  update({ pixel });
}
stage.onpointermove = follow;
stage.onpointerdown = (event) => {
  event.target.setPointerCapture(event.pointerId);
  follow(event);
  pointers.set(event.pointerId, event);
};
stage.onpointerup = stage.onpointercancel = (event) => pointers.delete(event.pointerId);
stage.ondblclick = (event) => zoomBy(event.shiftKey ? 0.5 : 2, pointAt(event));
stage.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && state.zoom === 1) return;
  event.preventDefault();
  zoomBy(Math.exp(-clamp(event.deltaY, -25, 25) / 100), pointAt(event));
}, { passive: false });
document.onkeydown = (event) => {
  const flip = Number(event.key) - 1;
  if (flip in renders && !event.ctrlKey && !event.altKey && !event.metaKey) update({ mode: FLIP, flip });
};

$("hint").textContent =
  "Point or tap for a pixel's numbers (kept to 1%). Double-click or Ctrl-scroll to zoom, drag to pan; the number keys flip." +
  (settings.stride > 1 ? ` The page holds one pixel of every ${settings.stride}×${settings.stride}; the folders hold all.` : "");
update();
root.dataset.ready = performance.now();
