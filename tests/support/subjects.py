"""Made-up texts about chemistry and about other things. Thai and Chinese ones have no spaces."""

import random

_WORDS = {  # Of chemistry, of other subjects, and of both.
    "english": (
        "acid molecule reaction catalyst solvent electron compound oxide",
        "king football guitar election temple harvest railway painter market river novel army",
        "the of study people year important many new",
    ),
    "thai": (
        "โมเลกุล ปฏิกิริยา สารละลาย อิเล็กตรอน สารประกอบ ออกไซด์ พันธะเคมี อะตอม",
        "กษัตริย์ ฟุตบอล ดนตรี เลือกตั้ง วัดวาอาราม ชาวนา รถไฟ จิตรกร ตลาด แม่น้ำ นิยาย กองทัพ",
        "การ ของ ศึกษา ผู้คน ปี สำคัญ มากมาย ใหม่",
    ),
    "chinese": (
        "分子 反应 催化剂 溶液 电子 化合物 氧化 原子",
        "国王 足球 吉他 选举 寺庙 收获 铁路 画家 市场 河流 小说 军队",
        "的 是 研究 人们 年 重要 许多 新",
    ),
}


def texts(language, on_topic, count):
    chemistry, others, common = map(str.split, _WORDS[language])
    rng, space = random.Random(on_topic), " " if language == "english" else ""
    subjects = (rng.sample(chemistry if on_topic else others, 6) for _ in range(count))
    return [space.join(rng.choices(subject + common, k=80)) for subject in subjects]
