"use strict";

for (const builder of document.querySelectorAll(".builder")) {
  const command = builder.querySelector("code");
  const copy = builder.querySelector("button");
  const build = () => {
    const numbers = [...document.querySelectorAll(".tick :checked")].map((box) => box.value);
    const { before, after } = builder.dataset;
    command.textContent = numbers.length ? before + numbers.join(",") + after : "";
    builder.classList.toggle("ready", numbers.length > 0);
    copy.textContent = "Copy";
  };
  document.querySelector(".cards").addEventListener("change", build);
  addEventListener("pageshow", build); // A browser may restore the ticks.
  copy.addEventListener("click", async () => {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Press Ctrl+C";
    }
  });
  build();
}

for (const dial of document.querySelectorAll(".dial")) {
  const criterion = JSON.parse(dial.dataset.criterion);
  const slider = dial.querySelector("input");
  const turn = () => {
    const angle = slider.valueAsNumber;
    const value = criterion[Math.round((angle / 90) * criterion.length) % criterion.length];
    // Axes that turn anticlockwise see the cloud turn clockwise, as SVG's rotation does.
    dial.querySelector(".points").setAttribute("transform", `rotate(${angle})`);
    dial.querySelector(".marker").setAttribute("d", `M${angle} ${-value}h0`);
    dial.querySelector(".angle").value = `${angle.toFixed(1)}°`;
    dial.querySelector(".value").value = value.toFixed(2);
  };
  slider.addEventListener("input", turn);
  dial.querySelector("button").addEventListener("click", (event) => {
    slider.value = event.target.value;
    turn();
  });
  turn();
}

// One player at a time.
document.addEventListener(
  "play",
  (event) => document.querySelectorAll("audio").forEach((a) => a === event.target || a.pause()),
  true,
);
