// Shows another trend as soon as it is chosen.
document
  .querySelector("#trend-choice")
  .addEventListener("change", ({ currentTarget }) => currentTarget.submit());
