const slider = document.getElementById("slider");
if (slider) {
  const tracks = JSON.parse(slider.querySelector("script").textContent);
  const model = slider.querySelector("select");
  const range = slider.querySelector("input");
  const show = () => {
    const { readings } = tracks[model.selectedIndex];
    for (const output of slider.querySelectorAll("output")) output.value = readings[output.name][range.value];
    range.setAttribute("aria-valuetext", readings.threshold[range.value]);
  };
  const choose = (step) => {
    const { readings, start } = tracks[model.selectedIndex];
    for (const place of slider.querySelectorAll("[data-model]")) place.textContent = model.selectedOptions[0].text;
    range.max = readings.threshold.length - 1;
    range.value = step ?? start;
    show();
  };
  // After Back, a browser would restore the controls but not the panel. So the page restores both, from its history.
  const remember = () => history.replaceState({ model: model.selectedIndex, step: range.value }, "");
  model.addEventListener("change", () => choose());
  range.addEventListener("input", show);
  slider.addEventListener("change", remember);
  addEventListener("hashchange", remember);
  const saved = tracks[history.state?.model] ? history.state : null;
  model.selectedIndex = saved?.model ?? 0;
  choose(saved?.step);
  slider.hidden = false;
}

async function unpacked(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

const FADED = 0.06;
const REACH = 80; // pixels from the pointer to the furthest mark that answers it

function layersOf(spec) {
  return spec.mark ? [spec] : (spec.layer ?? spec.vconcat ?? (spec.spec ? [spec.spec] : [])).flatMap(layersOf);
}

// A click in the legend picks out a series, and a second click lets it go.
function bindLegend(spec) {
  const layers = layersOf(spec).filter((layer) => layer.encoding?.color?.field === "series");
  const listed = layers.find((layer) => layer.encoding.color.legend);
  if (!listed) return;
  listed.params = [{ name: "picked", select: { type: "point", fields: ["series"], toggle: "true" }, bind: "legend" }];
  for (const { mark, encoding } of layers) {
    encoding.opacity = { condition: { param: "picked", value: mark.opacity ?? 1 }, value: FADED };
  }
}

// The marks of Vega's scene that have a tooltip, each with its box in the chart's own pixels.
function* tipped(mark, left, top) {
  for (const item of mark.items) {
    const [x, y] = [left + (item.x ?? 0), top + (item.y ?? 0)];
    if (mark.marktype === "group") for (const inner of item.items) yield* tipped(inner, x, y);
    else if (item.tooltip && item.opacity !== FADED) {
      const [width, height] = mark.marktype === "rect" ? [item.width, item.height] : [0, 0];
      // A dot on a line, such as the threshold in use, wins over the corners beside it.
      yield { tip: item.tooltip, x, y, width, height, radius: mark.marktype === "symbol" ? Math.sqrt(item.size) : 0 };
    }
  }
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const tooltip = element("dl", { className: "tooltip", role: "tooltip", hidden: true });
const ring = element("div", { className: "pointed", hidden: true });
document.body.append(tooltip, ring);
const hideTooltip = () => (tooltip.hidden = ring.hidden = true);

function showTooltip(tip, x, y) {
  const lines = Object.entries(tip).filter(([, value]) => !["", "null", "NaN"].includes(value));
  const heads = ([name]) => ["Name", "Panel", "Series"].includes(name);
  const pair = ([name, value]) => [element("dt", { textContent: name }), element("dd", { textContent: value })];
  tooltip.replaceChildren(
    ...lines.filter(heads).map(([, textContent]) => element("dd", { className: "whole", textContent })),
    ...lines.filter((line) => !heads(line)).flatMap(pair),
  );
  tooltip.hidden = ring.hidden = false;
  // Above the mark, where no finger covers it, and within the window.
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(8, Math.min(x - width / 2, document.documentElement.clientWidth - width - 8));
  const top = y > height + 20 ? y - height - 16 : y + 16;
  Object.assign(tooltip.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
  Object.assign(ring.style, { left: `${x + scrollX}px`, top: `${y + scrollY}px` });
}

// Vega's own tooltips need a hit on a line two pixels wide, and a mouse. Here the nearest mark answers, to a tap too.
function pointAt(event, view, svg) {
  const toScreen = svg.getScreenCTM();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen.inverse());
  const [left, top] = view.origin();
  let [nearest, least] = [null, REACH];
  for (const mark of tipped(view.scenegraph().root, left + view.padding().left, top + view.padding().top)) {
    const dx = Math.max(mark.x - x, 0, x - mark.x - mark.width);
    const dy = Math.max(mark.y - y, 0, y - mark.y - mark.height);
    const distance = Math.hypot(dx, dy) - mark.radius;
    if (distance < least) [nearest, least] = [mark, distance];
  }
  if (!nearest || event.target.closest(".role-legend")) return hideTooltip();
  const at = new DOMPoint(nearest.x + nearest.width / 2, nearest.y + nearest.height / 2).matrixTransform(toScreen);
  showTooltip(nearest.tip, at.x, at.y);
  ring.hidden = nearest.width > 0;
}

addEventListener("pointerdown", hideTooltip, true);
addEventListener("keydown", (event) => event.key === "Escape" && hideTooltip());

// Each live chart takes the place of its drawing only once it is ready.
new Function(await unpacked("vega"))();
for (const [layout, id] of [["chart", "specs"], ["narrow", "narrow-specs"]]) {
  if (!document.getElementById(id)) continue;
  const specs = JSON.parse(await unpacked(id));
  for (const holder of document.querySelectorAll(`[data-${layout}]`)) {
    const live = document.createElement("div");
    const spec = { ...specs[holder.dataset[layout]], background: "transparent" };
    bindLegend(spec);
    const { view } = await vegaEmbed(live, spec, { renderer: "svg", actions: false, tooltip: () => {} });
    const point = (event) => pointAt(event, view, live.querySelector("svg"));
    live.addEventListener("pointermove", (event) => event.pointerType === "mouse" && point(event));
    live.addEventListener("pointerup", point);
    live.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hideTooltip());
    holder.addEventListener("scroll", hideTooltip);
    holder.replaceChildren(live);
  }
}
document.body.dataset.ready = "";
