// Rectangles that are dragged out, moved and resized, by finger, mouse or keyboard.

import { fromTemplate, setText } from "./dom.js";

const LEAST_DRAG = 8; // CSS pixels. Anything less is a tap.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The ends may come in either order, as for a box that is larger than the picture. */
const clamp = (value, ...ends) => Math.max(Math.min(...ends), Math.min(value, Math.max(...ends)));

/**
 * An element over which shapes lie. A shape has a `kind` and a `box`: x, y, width and height in
 * the units of `extent`, which is the box of the whole element. Dragging changes boxes in place.
 */
export class Surface {
  extent = [0, 0, 1, 1];
  selected = null;
  #element;
  #onChange;
  #makeShape = null;
  #rectangles = new Map();
  #drag = null;

  constructor(element, onChange) {
    this.#element = element;
    this.#onChange = onChange;
    element.addEventListener("pointerdown", event => this.#press(event));
    element.addEventListener("pointermove", event => this.#follow(event));
    element.addEventListener("lostpointercapture", () => (this.#drag = null));
    element.addEventListener("keydown", event => this.#nudge(event));
  }

  /** With a function, a drag draws the shape that it returns. With null, it draws nothing. */
  arm(makeShape) {
    this.#makeShape = makeShape;
    this.#element.classList.toggle("armed", Boolean(makeShape));
  }

  /** `describe(shape)` gives a shape's `label`, and whether it `isChanged`. */
  show(shapes, describe) {
    for (const [shape, rectangle] of this.#rectangles) {
      if (shapes.includes(shape)) continue;
      rectangle.remove();
      this.#rectangles.delete(shape);
    }
    for (const shape of shapes) {
      const rectangle = this.#rectangles.get(shape) ?? this.#add(shape);
      const { label, isChanged } = describe(shape);
      rectangle.classList.toggle("selected", shape === this.selected);
      rectangle.classList.toggle("changed", isChanged);
      rectangle.ariaLabel = `${label}. Arrows move it, and with Shift resize it.`;
      setText(rectangle.querySelector(".tag"), label);
      ["left", "top", "width", "height"].forEach((side, at) => {
        const length = shape.box[at] - (at < 2 ? this.extent[at] : 0);
        rectangle.style[side] = `${(100 * length) / this.extent[2 + (at % 2)]}%`;
      });
    }
  }

  select(shape) {
    this.selected = shape;
    this.#onChange();
  }

  #add(shape) {
    const rectangle = fromTemplate("rectangle");
    rectangle.classList.add(shape.kind);
    rectangle.addEventListener("focus", () => this.select(shape));
    // A region shades all that is outside it, so it goes under the other shapes.
    if (shape.kind === "region") this.#element.firstElementChild.after(rectangle);
    else this.#element.append(rectangle);
    this.#rectangles.set(shape, rectangle);
    return rectangle;
  }

  #press(event) {
    if (event.button || !event.isPrimary) return;
    const [shape] = [...this.#rectangles].find(([, it]) => it.contains(event.target)) ?? [];
    const corner = event.target.dataset.corner?.split(" ").map(Number);
    const start = this.#pointOf(event);
    if (!shape && !this.#makeShape) return this.select(null);
    if (corner) {
      const anchor = corner.map(
        (isFar, axis) => shape.box[axis] + (isFar ? 0 : shape.box[axis + 2]),
      );
      this.#drag = { shape, boxAt: point => this.#spanning(anchor, point) };
    } else if (shape) {
      const { box } = shape;
      this.#drag = { shape, boxAt: ([x, y]) => this.#moved(box, [x - start[0], y - start[1]]) };
    } else {
      this.#drag = { boxAt: point => this.#spanning(start, point) };
    }
    this.#drag.press = event;
    this.#element.setPointerCapture(event.pointerId);
    if (shape) this.select(shape);
  }

  #follow(event) {
    const drag = this.#drag;
    if (!drag || !event.isPrimary) return;
    const distance = Math.hypot(event.x - drag.press.x, event.y - drag.press.y);
    drag.hasBegun ||= distance >= LEAST_DRAG;
    if (!drag.hasBegun) return;
    drag.shape ??= this.#makeShape?.();
    if (!drag.shape) return;
    drag.shape.box = drag.boxAt(this.#pointOf(event));
    this.select(drag.shape);
  }

  #nudge(event) {
    const step = ARROWS[event.key];
    if (!step || !this.selected) return;
    event.preventDefault();
    const [x, y, width, height] = this.selected.box;
    this.selected.box = event.shiftKey
      ? this.#spanning(
          [x, y],
          [x + Math.max(width + step[0], 1), y + Math.max(height + step[1], 1)],
        )
      : this.#moved(this.selected.box, step);
    this.#onChange();
  }

  #pointOf(event) {
    const area = this.#element.getBoundingClientRect();
    const [left, top, width, height] = this.extent;
    return [
      left + ((event.x - area.x) / area.width) * width,
      top + ((event.y - area.y) / area.height) * height,
    ];
  }

  /** A whole number on an axis that leaves `room` before the far edge. */
  #within(value, axis, room) {
    return Math.round(
      clamp(value, this.extent[axis], this.extent[axis] + this.extent[axis + 2] - room),
    );
  }

  #spanning(one, other) {
    const low = [0, 1].map(axis => this.#within(Math.min(one[axis], other[axis]), axis, 1));
    const high = [0, 1].map(axis => this.#within(Math.max(one[axis], other[axis]), axis, 0));
    return [...low, ...high.map((end, axis) => Math.max(end - low[axis], 1))];
  }

  #moved(box, shift) {
    return [
      ...shift.map((step, axis) => this.#within(box[axis] + step, axis, box[axis + 2])),
      box[2],
      box[3],
    ];
  }
}
