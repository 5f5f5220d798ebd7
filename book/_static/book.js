// Shrinks each equation that is wider than its place, where it would look whole and be cut off.
function fitEquations() {
  const equations = [...document.querySelectorAll("article .math:has(mjx-math)")];
  equations.forEach((equation) => (equation.style.fontSize = ""));
  const scales = equations.map((equation) => {
    const room = Math.min(equation.clientWidth, equation.querySelector("mjx-container").offsetWidth);
    const width = equation.querySelector("mjx-math").offsetWidth;
    return room && width > room + 1 ? (room - 2) / width : 1;
  });
  equations.forEach((equation, index) => {
    if (scales[index] < 1) equation.style.fontSize = `${100 * scales[index]}%`;
  });
}

// Marks the box of each table that has columns out of sight. book.css writes the cue.
function markWideTables() {
  for (const { parentElement: box } of document.querySelectorAll("article table")) {
    box.classList.toggle("scrolls-sideways", box.scrollWidth > box.clientWidth + 1);
  }
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  const fit = () => (fitEquations(), markWideTables());
  const article = document.querySelector("article");
  // The article's size changes with the window's, and when a fold opens.
  if (article) new ResizeObserver(() => requestAnimationFrame(fit)).observe(article);
});

// The theme takes the focus off a button that was clicked. One that a key pressed should keep it.
addEventListener("click", (event) => {
  const button = event.target.closest?.(".theme-switch-button");
  if (button && event.detail === 0) button.focus();
});
