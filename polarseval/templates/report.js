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
  const choose = () => {
    const { readings, start } = tracks[model.selectedIndex];
    range.max = readings.threshold.length - 1;
    range.value = start;
    show();
  };
  model.addEventListener("change", choose);
  range.addEventListener("input", show);
  choose();
  slider.hidden = false;
}

async function unpacked(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

function layersOf(spec) {
  return spec.mark ? [spec] : (spec.layer ?? spec.vconcat ?? (spec.spec ? [spec.spec] : [])).flatMap(layersOf);
}

// A click in the legend picks out a series, and with shift several.
function bindLegend(spec) {
  const layers = layersOf(spec).filter((layer) => layer.encoding?.color?.field === "series");
  const listed = layers.find((layer) => layer.encoding.color.legend);
  if (!listed) return;
  listed.params = [{ name: "picked", select: { type: "point", fields: ["series"] }, bind: "legend" }];
  for (const { mark, encoding } of layers) {
    encoding.opacity = { condition: { param: "picked", value: mark.opacity ?? 1 }, value: 0.06 };
  }
}

// Each live chart takes the place of its drawing only once it is ready.
new Function(await unpacked("vega"))();
const specs = JSON.parse(await unpacked("specs"));
const theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
for (const holder of document.querySelectorAll("[data-chart]")) {
  const live = document.createElement("div");
  const spec = { ...specs[holder.dataset.chart], background: "transparent" };
  bindLegend(spec);
  await vegaEmbed(live, spec, { renderer: "svg", actions: false, tooltip: { theme } });
  holder.replaceChildren(live);
}
document.body.dataset.ready = "";
