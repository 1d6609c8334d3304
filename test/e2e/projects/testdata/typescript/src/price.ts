export const price = (cups: number): number => cups * 3
