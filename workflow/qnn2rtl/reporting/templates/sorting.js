// A click on a heading sorts by that column, and a second click reverses it. Empty cells stay last.
for (const heading of document.querySelectorAll("#designs th")) {
  heading.addEventListener("click", () => {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";

    const body = heading.closest("table").tBodies[0];
    const value = (row) => row.cells[heading.cellIndex].dataset.value ?? row.cells[heading.cellIndex].textContent;
    const compare = heading.classList.contains("text") ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    const order = (a, b) => (a === "") - (b === "") || direction * compare(a, b);
    body.append(...[...body.rows].sort((a, b) => order(value(a), value(b))));
  });
}
